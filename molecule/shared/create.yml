---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot the lab and deploy the sample application
      ansible.builtin.command: "{{ lab }} {{ item }}"
      loop: [up --servers 3 --agents 1, app]
      changed_when: true
