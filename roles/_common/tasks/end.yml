---
- name: Release the lock, write the report, and run your hook at_end or on_failure
  ansible.builtin.include_tasks: report.yml
  run_once: true
