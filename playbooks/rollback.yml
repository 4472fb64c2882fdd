---
# Upstream's documented restore, for the whole cluster. Each host's journal lets a rerun skip what is done.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: rollback}

- name: Plan, and stop every node
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster._rollback]

- name: Start a server
  hosts: "{{ query('evenkeel.cluster._hosts', 'servers_rolling_back') }}"
  serial: 1
  gather_facts: false
  become: true
  tasks:
    - name: Start a server
      ansible.builtin.import_role: {name: evenkeel.cluster._rollback, tasks_from: start}

- name: Start the agents
  hosts: "{{ query('evenkeel.cluster._hosts', 'agents_rolling_back') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Start the agents
      ansible.builtin.import_role: {name: evenkeel.cluster._rollback, tasks_from: start}

- name: Recover the cluster
  hosts: "{{ query('evenkeel.cluster._hosts', 'rolling_back') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Recover the cluster
      ansible.builtin.import_role: {name: evenkeel.cluster._rollback, tasks_from: recover}

- name: Report
  hosts: "{{ query('evenkeel.cluster._hosts', 'reporting') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: report}
