---
- name: Make sure that the hosts are one cluster, and settle the release
  evenkeel.cluster.internal_step: {step: identification}
- name: Get access to the API
  evenkeel.cluster.internal_step: {step: credentials}
  delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'api source') }}"
  delegate_facts: true
  register: evenkeel_internal_admin
  no_log: true
