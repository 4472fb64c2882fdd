---
- name: Resume
  when: not ansible_check_mode
  block:
    - name: Make sure that the hosts are one cluster, and settle the release
      evenkeel.cluster.internal_step: {step: identification}
    - name: Finish its restart
      evenkeel.cluster.internal_step: {step: resume}
    - name: Read the servers afresh
      evenkeel.cluster.internal_step: {step: discovery}
      loop: "{{ query('evenkeel.cluster.internal_hosts', 'every server') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Stop the run, and put the node back if that is safe
      evenkeel.cluster.internal_step: {step: undo}
