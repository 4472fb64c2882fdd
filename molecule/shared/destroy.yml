---
- name: Destroy
  hosts: localhost
  gather_facts: false
  vars_files: [vars/main.yml]
  tasks:
    - name: Remove the lab
      ansible.builtin.command: "{{ lab }} down"
      changed_when: true
