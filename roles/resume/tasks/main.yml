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
    - name: Stop the run, and revert the node if that is safe
      evenkeel.cluster.internal_step: {step: undo}
      register: evenkeel_internal_undone
    - name: Return the node to service
      when: evenkeel_internal_undone.reverted
      block:
        - name: Get access to the API
          evenkeel.cluster.internal_step: {step: credentials}
          delegate_to: "{{ lookup('evenkeel.cluster.internal_hosts', 'api source') }}"
          delegate_facts: true
          register: evenkeel_internal_admin
          no_log: true
        - name: Take the lock, prove the node, and uncordon it
          evenkeel.cluster.internal_step: {step: return to service}
      rescue:
        - name: Stop the run
          evenkeel.cluster.internal_step: {step: halt}
