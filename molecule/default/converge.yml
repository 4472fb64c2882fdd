---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Upgrade
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
