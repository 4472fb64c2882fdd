---
# Checks that every node and add-on cleanly runs the release, or else that of the servers, and that each node
# works. Its probe pods are all that it creates, and it removes them.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: verify}

- name: Verify
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Verify
      ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: verify}

- name: Report
  hosts: "{{ query('evenkeel.cluster._hosts', 'reporting') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: report}
