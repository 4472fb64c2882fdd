---
# The checks and the plan of upgrade.yml, with a report. It changes nothing on the hosts or in the cluster.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: preflight, _evenkeel_takes_hops: true}

- name: Discover the cluster
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Discover the cluster
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: discover}

- name: Plan
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Plan
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: preflight}

- name: Report
  hosts: "{{ query('evenkeel.cluster._hosts', 'reporting') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: report}
