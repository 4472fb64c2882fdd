---
- name: Check the variables
  evenkeel.cluster._begin_run:
    job: "{{ evenkeel_job }}"
    hosts: "{{ query('ansible.builtin.inventory_hostnames', evenkeel_hosts or 'all') }}"
  run_once: true
