---
- name: Check the variables  # noqa: run-once[task] (the play's strategy is linear)
  evenkeel.cluster.internal_step:
    step: begin
    playbook: "{{ evenkeel_internal_playbook | default('upgrade') }}"
    hosts: "{{ query('ansible.builtin.inventory_hostnames', evenkeel_hosts or 'all') }}"
  run_once: true
