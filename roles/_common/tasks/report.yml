---
- name: Release the lock, write the report, and run your hook at_end or on_failure
  ansible.builtin.include_tasks: write_report.yml
  run_once: true

# After a failure this task fails, which ends the playbook.
- name: Sum up
  evenkeel.cluster._end_run:
  run_once: true
