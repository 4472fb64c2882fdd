---
# Upstream's documented restore, for the whole cluster. Each host's journal lets a rerun skip what is done.

- name: Begin
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Begin
      ansible.builtin.import_role: {name: evenkeel.cluster.begin, rolespec_validate: false}
      vars: {evenkeel_internal_playbook: rollback}

- name: Discover the hosts
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all', 'after begin') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Discover
      ansible.builtin.import_role: {name: evenkeel.cluster.discover, rolespec_validate: false}

- name: Make sure that no other run is at work
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'unfinished') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Watch
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, tasks_from: watch, rolespec_validate: false}

- name: Plan the rollback
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, rolespec_validate: false}

- name: Begin on every host
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'rolling back') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Journal
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, tasks_from: journal, rolespec_validate: false}

- name: Stop the workloads
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first rolling back') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Shut down
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, tasks_from: shutdown, rolespec_validate: false}

- name: Stop every node
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'rolling back') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Stop
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, tasks_from: stop, rolespec_validate: false}

- name: Start a server
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'servers rolling back') }}"
  serial: 1
  gather_facts: false
  become: true
  tasks:
    - name: Start
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, tasks_from: start, rolespec_validate: false}

- name: Start the agents
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'agents rolling back') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Start
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, tasks_from: start, rolespec_validate: false}

- name: Recover the cluster
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first rolling back') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Recover
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, tasks_from: recover, rolespec_validate: false}

- name: Prove the add-ons
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first rolling back') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Add-ons
      ansible.builtin.import_role: {name: evenkeel.cluster.addons, rolespec_validate: false}

- name: Prove that each node works
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'probed') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Probe
      ansible.builtin.import_role: {name: evenkeel.cluster.proof, rolespec_validate: false}

- name: End on every host
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'rolling back') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Close
      ansible.builtin.import_role: {name: evenkeel.cluster.rollback, tasks_from: close, rolespec_validate: false}

- name: Report
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'reporter') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
