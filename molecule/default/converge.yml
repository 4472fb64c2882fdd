---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Upgrade
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        seed: "{{ lookup('ansible.builtin.env', 'FAULT_SEED', default='1') }}"
        # The idempotence step restarts no node, so no fault could strike.
        watch: "{{ 'observe' if 'molecule-idempotence-notest' in ansible_skip_tags else 'faults seed=' ~ seed }}"
