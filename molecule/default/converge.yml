---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars.yml]
  tasks:
    - name: Upgrade
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
