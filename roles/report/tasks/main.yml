---
# After a failure the last task fails. That ends the playbook, wherever this role stands.
- name: Save the logs of the hosts that failed
  evenkeel.cluster.internal_step: {step: logs}
  loop: "{{ query('evenkeel.cluster.internal_hosts', 'suspects') }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
- name: Write the report
  ansible.builtin.import_tasks: write.yml
- name: Sum up
  evenkeel.cluster.internal_step: {step: sign-off}
