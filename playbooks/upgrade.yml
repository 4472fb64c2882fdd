---
# The lookup gives each phase its hosts, in the plan's order. After a failure, or after the plan in check mode, it
# gives none, and the run falls through to the report.

# With localhost in the pattern, an empty inventory is an error and not a silent success.
- name: Begin
  hosts: all,localhost
  gather_facts: false
  roles: [evenkeel.cluster.begin]

- name: Discover the hosts
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all') }}"
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.discover]

- name: Plan, and lock the cluster
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first') }}"
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.plan]

- name: Stage the release
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'staged') }}"
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.stage]

- name: Upgrade a server
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'servers') }}"
  serial: 1
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.upgrade_node]

- name: Upgrade an agent
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'agents') }}"
  serial: 1
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.upgrade_node]

- name: Read the hosts afresh
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all') }}"
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.discover]

- name: Verify
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first') }}"
  gather_facts: false
  roles: [evenkeel.cluster.verify]

- name: Tidy up
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'untidy') }}"
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.tidy]

- name: Report
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'reporter') }}"
  gather_facts: false
  roles: [evenkeel.cluster.report]
