---
# Proves that evenkeel_node works after its repair, and returns it to service.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: bring_back}

- name: Plan, and lock
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.prepare]

- name: Prove the node, uncordon it, and wait for its workloads and volumes
  hosts: "{{ query('evenkeel.cluster.planned_hosts') }}"
  serial: 1
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.node]

- name: Verify, and report
  hosts: "{{ query('evenkeel.cluster._hosts', 'reporting') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.finish]
