---
# Checks that every node and add-on cleanly runs the release, or else that of the servers, and that each node
# works. Its probe pods are all that it creates, and it removes them.

- name: Begin
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Begin
      ansible.builtin.import_role: {name: evenkeel.cluster.begin, rolespec_validate: false}
      vars: {evenkeel_internal_playbook: verify}

- name: Discover the hosts
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all', 'after begin') }}"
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
      ansible.builtin.import_role: {name: evenkeel.cluster.verify, tasks_from: alone, rolespec_validate: false}

- name: Prove that each node works
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'probed') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Probe
      ansible.builtin.import_role: {name: evenkeel.cluster.proof, rolespec_validate: false}

- name: Report
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'reporter') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
