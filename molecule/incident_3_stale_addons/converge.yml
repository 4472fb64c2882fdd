---
- name: The collection names the finalizer, and removes it only when told to
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Stop before any agent
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        options: -e evenkeel_addon_timeout=15s
        stops_with:
          - the finalizer example.com/gone-controller holds it
          - evenkeel_remove_finalizers=example.com/gone-controller
          - 1 on {{ origin }}

    - name: Finish
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        options: -e evenkeel_remove_finalizers=example.com/gone-controller
