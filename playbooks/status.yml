---
# It changes nothing, needs no version, and takes any number of clusters.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: status}

- name: Show the status
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Show the status
      ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: status}

- name: End
  hosts: "{{ query('evenkeel.cluster._hosts', 'reporting') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: End
      ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: report}
