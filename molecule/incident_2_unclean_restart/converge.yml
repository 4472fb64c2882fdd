---
- name: The collection restarts cleanly, and loses no data
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  vars:
    release_options: --fault=stale-sandbox
  tasks:
    - name: Refuse to take another server down beside that one
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        stops_with: ["[node-cordoned] server-1", Failed before anything was changed]

    - name: Lift the naive procedure's cordon, and leave a file on each volume
      ansible.builtin.command: "{{ lab }} {{ item }}"
      loop:
        - kubectl uncordon server-1
        - kubectl exec -n data deployment/files -- touch /data/precious
        - kubectl exec -n data deployment/db -- touch /data/precious
      changed_when: true

    - name: Finish that server first, and then the others, with no process of the old release left
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml

    - name: Find those files
      ansible.builtin.command: "{{ lab }} kubectl exec -n data deployment/{{ item }} -- ls /data/precious"
      loop: [files, db]
      changed_when: false
