---
- name: Save the logs of the hosts that failed
  evenkeel.cluster._save_logs:
  loop: "{{ query('evenkeel.cluster._hosts', 'failed') }}"
  delegate_to: "{{ item }}"
  delegate_facts: true

- name: Release the lock, and write the report
  evenkeel.cluster._write_report:
  delegate_to: "{{ lookup('evenkeel.cluster._hosts', 'report_server') }}"
  delegate_facts: true
  register: _evenkeel_report

- name: Hand the result to AWX
  ansible.builtin.set_stats:
    data:
      evenkeel_result: "{{ _evenkeel_report.result }}"
    aggregate: false
    per_host: false

- name: Last hook
  block:
    - name: Run your hook at_end or on_failure
      ansible.builtin.include_tasks: hook.yml
      vars:
        _evenkeel_moment: "{{ _evenkeel_report.hook }}"
      when: _evenkeel_report.hook != ''
  rescue:
    - name: Record the hook's failure
      evenkeel.cluster._record_failure:

    # Each hook runs once at most, so this ends.
    - name: Write the report again
      ansible.builtin.include_tasks: write_report.yml
