---
# Reboots or restarts one node at a time, through the gates of an upgrade.

- name: Begin
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Begin
      ansible.builtin.import_role: {name: evenkeel.cluster.begin, rolespec_validate: false}
      vars: {evenkeel_internal_playbook: reboot}

- name: Discover the hosts
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all', 'after begin') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Discover
      ansible.builtin.import_role: {name: evenkeel.cluster.discover, rolespec_validate: false}

- name: Bring the API back
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'stranded') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Resume
      ansible.builtin.import_role: {name: evenkeel.cluster.resume, rolespec_validate: false}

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

- name: Record what works on each node
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'probed') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Probe
      ansible.builtin.import_role: {name: evenkeel.cluster.proof, rolespec_validate: false}

- name: Restart a node
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'turns') }}"
  serial: "{{ query('evenkeel.cluster.internal_hosts', 'turns', 'serial') }}"
  strategy: "{{ lookup('evenkeel.cluster.internal_hosts', 'turns', 'strategy') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Restart node
      ansible.builtin.import_role: {name: evenkeel.cluster.upgrade_node, rolespec_validate: false}

- name: Read the hosts afresh
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Discover
      ansible.builtin.import_role: {name: evenkeel.cluster.discover, rolespec_validate: false}

- name: Verify
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Verify
      ansible.builtin.import_role: {name: evenkeel.cluster.verify, tasks_from: nodes, rolespec_validate: false}

- name: Report
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'reporter') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
