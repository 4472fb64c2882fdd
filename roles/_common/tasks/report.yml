---
# One host includes this file. After a failure its last task fails, which ends the playbook.
- name: Save the logs of the hosts that failed
  evenkeel.cluster._save_logs:
  loop: "{{ query('evenkeel.cluster._hosts', 'failed') }}"
  delegate_to: "{{ item }}"
  delegate_facts: true

- name: Write the report
  ansible.builtin.import_tasks: write_report.yml

- name: Sum up
  evenkeel.cluster._end_run:
  run_once: true
