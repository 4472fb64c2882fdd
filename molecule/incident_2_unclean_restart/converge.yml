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
        stops_with:
          - rke2-server on server-1 is activating
          - ansible server-1 -b -m evenkeel.cluster.swap_binary -a version={{ target }}
          - Failed before anything was changed

    - name: Mend it with a clean restart, and leave a file on each volume
      ansible.builtin.command: "{{ lab }} {{ item }}"
      loop:
        - >-
          run ansible --inventory={{ inventory }} server-1 -m evenkeel.cluster.swap_rke2_binary
          -a 'version={{ target }} artifacts={{ release }}'
        - kubectl uncordon server-1
        - kubectl exec -n data deployment/files -- touch /data/precious
        - kubectl exec -n data deployment/db -- touch /data/precious
      changed_when: true

    - name: Finish, with no process of the old release left
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml

    - name: Find those files
      ansible.builtin.command: "{{ lab }} kubectl exec -n data deployment/{{ item }} -- ls /data/precious"
      loop: [files, db]
      changed_when: false
