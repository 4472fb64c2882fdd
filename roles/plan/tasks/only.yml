---
- name: Plan
  block:
    - name: Get access to the API
      ansible.builtin.import_tasks: access.yml
    - name: Check the cluster, and make the plan
      evenkeel.cluster.internal_step: {step: preflight}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
