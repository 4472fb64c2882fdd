---
- name: Plan
  block:
    - name: Get access to the API
      ansible.builtin.import_role: {name: evenkeel.cluster.plan, tasks_from: access, rolespec_validate: false}
    - name: Choose the backup, and say what will be lost
      evenkeel.cluster.internal_step: {step: rollback plan}
    - name: Check that the backup is whole
      evenkeel.cluster.internal_step: {step: backup check}
      delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'restorer') }}"
      delegate_facts: true
    - name: Take the lock
      evenkeel.cluster.internal_step: {step: rollback lock}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
