---
- name: Back up
  block:
    - name: Save and check the datastore and the token
      evenkeel.cluster.internal_step: {step: backup}
      loop: "{{ query('evenkeel.cluster.internal_hosts', 'backing up', 'share') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
