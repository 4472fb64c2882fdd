---
# Reboots or restarts one node at a time, through the gates of an upgrade.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: reboot}

- name: Plan, take each node through its restart, and report
  ansible.builtin.import_playbook: _same_release.yml
