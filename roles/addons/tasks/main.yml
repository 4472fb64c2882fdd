---
- name: Add-ons
  block:
    - name: Wait until each chart is deployed and rolled out
      evenkeel.cluster.internal_step: {step: add-ons}
      delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'api source') }}"
      delegate_facts: true
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
