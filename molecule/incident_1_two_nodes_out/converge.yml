---
- name: The collection says why, and finishes once that is fixed
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Refuse at once, even with the cordons waived
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        options: -e evenkeel_waivers=node-cordoned:agent-1,node-cordoned:agent-2
        stops_with:
          - "[volume-cannot-recover] The volume data/db"
          - kubectl uncordon agent-1 agent-2
          - Failed before anything was changed

    - name: Do as it says
      ansible.builtin.command: "{{ lab }} kubectl uncordon agent-1 agent-2"
      changed_when: true

    - name: Finish, with one node out at a time and no harm to a volume or the VM
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml

    - name: Read the volumes
      ansible.builtin.command: "{{ lab }} kubectl get volumes.longhorn.io -A -o jsonpath={..robustness}"
      register: volumes
      changed_when: false
      failed_when: volumes.stdout != 'healthy healthy healthy'
