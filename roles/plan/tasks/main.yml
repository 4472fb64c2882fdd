---
- name: Plan
  block:
    - name: Get access to the API
      ansible.builtin.import_tasks: access.yml
    - name: Check the cluster and the release
      evenkeel.cluster.internal_step: {step: preflight}
    - name: Take the lock
      evenkeel.cluster.internal_step: {step: lock}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
