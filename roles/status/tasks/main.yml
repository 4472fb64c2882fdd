---
- name: Status
  block:
    - name: Get access to the API
      ansible.builtin.import_role: {name: evenkeel.cluster.plan, tasks_from: access, rolespec_validate: false}
    - name: Show the status
      evenkeel.cluster.internal_step: {step: status}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
