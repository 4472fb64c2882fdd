---
- name: Tidy up
  block:
    - name: Move the old image archives aside
      evenkeel.cluster.internal_step: {step: tidying}
      loop: "{{ query('evenkeel.cluster.internal_hosts', 'untidy', 'share') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
