---
# Empties evenkeel_node, so that its host may be switched off. No other node is taken until it is brought back.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: take_out}

- name: Plan, and lock
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.prepare]

- name: Drain the node, and leave it out
  hosts: "{{ query('evenkeel.cluster.planned_hosts') }}"
  serial: 1
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.node]

- name: Verify, and report
  hosts: "{{ query('evenkeel.cluster._hosts', 'reporting') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.finish]
