---
- name: Discover
  block:
    - name: Read role, versions and health
      evenkeel.cluster.internal_step: {step: discovery}
      loop: "{{ query('evenkeel.cluster.internal_hosts', 'all', 'share') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
