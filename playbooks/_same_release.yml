---
# A private part of the playbooks that restart nodes on the release that they run.

- name: Plan, and lock
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.prepare]

# Agents that were unfinished together go together, as each may need the others back.
- name: Finish the nodes that an earlier run left unfinished
  hosts: "{{ query('evenkeel.cluster.planned_hosts', 'unfinished') }}"
  serial: "{{ query('evenkeel.cluster._hosts', 'unfinished', 'serial') }}"
  strategy: "{{ lookup('evenkeel.cluster._hosts', 'unfinished', 'strategy') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Do what is left of the steps below
      ansible.builtin.include_role: {name: evenkeel.cluster.node}

- name: Restart the servers
  hosts: "{{ query('evenkeel.cluster.planned_hosts', 'servers') }}"
  serial: 1
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.node]

# One at a time too, unless evenkeel_max_unavailable allows more.
- name: Restart the agents
  hosts: "{{ query('evenkeel.cluster.planned_hosts', 'agents') }}"
  serial: "{{ query('evenkeel.cluster._hosts', 'agents', 'serial') }}"
  strategy: "{{ lookup('evenkeel.cluster._hosts', 'agents', 'strategy') }}"
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.node]

- name: Verify, and report
  hosts: "{{ query('evenkeel.cluster._hosts', 'reporting') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.finish]
