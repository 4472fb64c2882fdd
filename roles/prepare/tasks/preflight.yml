---
# The part of main.yml that the playbook preflight needs. Ansible takes time for each host even to skip a task.
- name: Check the hosts
  block:
    - name: Check that each service would start again
      evenkeel.cluster._check_start:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_check') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Plan
  when: _evenkeel_run.goes_on
  block:
    - name: Get access to the API
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: connect}
      run_once: true

    - name: Check the cluster, and make the plan
      evenkeel.cluster._preflight:
      run_once: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
