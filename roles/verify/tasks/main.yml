---
- name: Verify
  block:
    - name: Check the add-ons again
      evenkeel.cluster.internal_step: {step: add-ons again}
      delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'api source') }}"
      delegate_facts: true
    - name: Check every node against the target
      evenkeel.cluster.internal_step: {step: verification}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
