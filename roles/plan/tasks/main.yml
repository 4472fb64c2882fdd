---
- name: Plan
  block:
    - name: Get access to the API
      ansible.builtin.import_tasks: access.yml
    - name: Check the cluster, and make the plan
      evenkeel.cluster.internal_step: {step: preflight}
    - name: Take the lock, if there is work to do
      evenkeel.cluster.internal_step: {step: lock}
      register: evenkeel_internal_lock
    - name: Run your hook before the first node
      when: evenkeel_internal_lock.hook
      ansible.builtin.include_role: {name: evenkeel.cluster.hook, rolespec_validate: false}
      vars: {evenkeel_internal_moment: before_run}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
