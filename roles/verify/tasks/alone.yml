---
- name: Verify
  block:
    - name: Get access to the API
      ansible.builtin.import_role: {name: evenkeel.cluster.plan, tasks_from: access, rolespec_validate: false}
    - name: Check every node and add-on
      evenkeel.cluster.internal_step: {step: check}
      delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'api source') }}"
      delegate_facts: true
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
