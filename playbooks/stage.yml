---
# Puts the release and its images on every node, days ahead if you like. It cordons and restarts nothing.

- name: Begin
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Begin
      ansible.builtin.import_role: {name: evenkeel.cluster.begin, rolespec_validate: false}
      vars: {evenkeel_internal_playbook: stage}

- name: Discover the hosts
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all', 'after begin') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Discover
      ansible.builtin.import_role: {name: evenkeel.cluster.discover, rolespec_validate: false}

- name: Check that each service would start again
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'selected') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Check the start
      ansible.builtin.import_role: {name: evenkeel.cluster.discover, tasks_from: starts, rolespec_validate: false}

- name: Plan, and lock the cluster
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first, or to report') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan
      ansible.builtin.import_role: {name: evenkeel.cluster.plan, rolespec_validate: false}

- name: Stage the release
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'staged') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Stage
      ansible.builtin.import_role: {name: evenkeel.cluster.stage, rolespec_validate: false}

- name: Report
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'reporter') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
