---
- name: The collection takes nothing unknown for done
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Refuse the stale inventory
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        own_inventory: "{{ scratch }}/stale.yml"
        stops_with: ["[node-not-in-inventory] The Node agent-1 is not among the inventory's hosts"]

    - name: Finish with the whole inventory
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
