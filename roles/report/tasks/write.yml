---
- name: Unlock, and write the report
  evenkeel.cluster.internal_step: {step: report}
  delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'keeper') }}"
  delegate_facts: true
  register: evenkeel_internal_end
- name: Hand the result to AWX
  ansible.builtin.set_stats:
    data:
      evenkeel_result: "{{ evenkeel_internal_end.result }}"
    aggregate: false
    per_host: false
- name: Run your hook at the end or on failure
  when: evenkeel_internal_end.hook != ''
  ansible.builtin.include_tasks: hook.yml
