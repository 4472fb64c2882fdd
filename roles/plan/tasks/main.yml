---
- name: Plan
  block:
    - name: Get access to the API
      evenkeel.cluster.internal_step: {step: credentials}
      delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'api source') }}"
      delegate_facts: true
      register: evenkeel_internal_admin
      no_log: true
    - name: Check the cluster and the release
      evenkeel.cluster.internal_step: {step: preflight}
    - name: Take the lock
      evenkeel.cluster.internal_step: {step: lock}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
