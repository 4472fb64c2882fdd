---
- name: Check the variables
  evenkeel.cluster._begin_run:
    job: "{{ evenkeel_job }}"
    hosts: "{{ query('ansible.builtin.inventory_hostnames', evenkeel_hosts or 'all') }}"
    takes_hops: "{{ _evenkeel_takes_hops | default(false) }}"
  run_once: true
