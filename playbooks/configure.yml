---
# Gives each node the files in evenkeel_config_dir, and restarts those that do not run with them yet.

- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: configure}

- name: Plan, take each node through its restart, and report
  ansible.builtin.import_playbook: _same_release.yml
