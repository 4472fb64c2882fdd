---
# Replaces each node's certificates, other than the authorities. They may have expired already.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: rotate_certificates}

- name: Plan, take each node through its restart, and report
  ansible.builtin.import_playbook: _same_release.yml
