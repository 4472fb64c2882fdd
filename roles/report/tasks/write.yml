---
- name: Unlock, and write the report
  evenkeel.cluster.internal_step: {step: report}
  delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'keeper') }}"
  delegate_facts: true
  register: evenkeel_internal_end
- name: Run your hook at the end or on failure
  when: evenkeel_internal_end.hook != ''
  ansible.builtin.include_tasks: hook.yml
