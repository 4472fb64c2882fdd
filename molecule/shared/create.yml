---
- name: Create
  hosts: localhost
  gather_facts: false
  vars_files: [vars/main.yml]
  tasks:
    - name: Boot the lab and deploy the sample application
      ansible.builtin.command: "{{ lab }} {{ item }}"
      loop: ["up --version {{ origin }} {{ lookup('ansible.builtin.env', 'LAB_OPTIONS') }}", app]
      changed_when: true
