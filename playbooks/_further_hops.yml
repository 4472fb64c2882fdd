---
# A private part of upgrade.yml. Both plays are empty unless agents would fall more than three minor versions behind.

- name: On a long route, let the agents catch up
  hosts: "{{ query('evenkeel.cluster._hosts', 'agents_on_the_way') }}"
  serial: "{{ query('evenkeel.cluster._hosts', 'agents', 'serial') }}"
  strategy: "{{ lookup('evenkeel.cluster._hosts', 'agents', 'strategy') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Upgrade the agent
      ansible.builtin.include_role: {name: evenkeel.cluster.node}

- name: On a long route, take the servers further
  hosts: "{{ query('evenkeel.cluster._hosts', 'on_the_way') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: For each hop, upgrade the servers, prove the add-ons and back up
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: hops}
