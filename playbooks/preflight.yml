---
# The checks and the plan of upgrade.yml, with a report. It changes nothing on the hosts or in the cluster.

- name: Begin
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Begin
      ansible.builtin.import_role: {name: evenkeel.cluster.begin, rolespec_validate: false}
      vars: {evenkeel_internal_playbook: preflight}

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

- name: Plan
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan
      ansible.builtin.import_role: {name: evenkeel.cluster.plan, tasks_from: only, rolespec_validate: false}

- name: Report
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'reporter') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
