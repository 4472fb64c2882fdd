---
- name: Save the logs of the hosts that failed
  evenkeel.cluster.internal_step: {step: logs}
  loop: "{{ query('evenkeel.cluster.internal_hosts', 'suspects') }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
- name: Unlock, and write the report
  evenkeel.cluster.internal_step: {step: report}
  delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'keeper') }}"
  delegate_facts: true
