---
- name: A naive procedure reports false success
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Write an inventory from before the agent joined
      ansible.builtin.copy:
        content: "{{ {'all': {'vars': whole.vars, 'hosts': whole.children.servers.hosts}} | to_yaml }}"
        dest: "{{ scratch }}/stale.yml"
        mode: "0600"
      vars:
        whole: "{{ (lookup('ansible.builtin.file', inventory) | from_yaml).all }}"

    - name: Upgrade every host that is in it
      ansible.builtin.import_tasks: ../shared/tasks/swap_by_hand.yml
      vars: {node: server-1}

    - name: See that all of its hosts are done, and that the cluster is not
      ansible.builtin.command: >-
        {{ lab }} run ansible --inventory={{ scratch }}/stale.yml all
        -m shell -a 'systemctl start rke2-server && rke2 --version | grep -F {{ target }}'
      register: naive
      changed_when: false
      failed_when: naive.rc != 0 or origin not in nodes | map(attribute='status.nodeInfo.kubeletVersion')
