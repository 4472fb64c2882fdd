---
# What happens when a step fails. No further node starts, and this one ends in one of three states:
#   uncordon  No restart or patch had begun, so it goes back into service as it was.
#   revert    It does not work with the new release or files. If it can safely start the old ones, it goes back into service.
#   nothing   It stays as it is, and the next run takes it first.
- name: Record the failure
  evenkeel.cluster._record_failure:

- name: Undo
  vars:
    _evenkeel_reverted: "{{ _evenkeel_revert.reverted | default(false) }}"
  block:
    - name: Save diagnostics, cordon a node that does not work, and decide what to undo
      evenkeel.cluster._diagnose_node:
      register: _evenkeel_undo

    - name: Revert to the old release or configuration, if that is safe
      evenkeel.cluster._revert:
      register: _evenkeel_revert
      when: _evenkeel_undo.action == 'revert'

    - name: Prove that the reverted node works
      evenkeel.cluster.wait_node_ready:
        claim: "{{ _evenkeel_undo.claim }}"
        timeout: "{{ evenkeel_start_timeout }}"
      when: _evenkeel_reverted

    - name: Uncordon the reverted or unchanged node
      evenkeel.cluster.node_cordon:
        claim: "{{ _evenkeel_undo.claim }}"
        state: uncordoned
      when: _evenkeel_reverted or _evenkeel_undo.action == 'uncordon'

    - name: Wait for the reverted node's workloads
      evenkeel.cluster.wait_workloads_ready:
        claim: "{{ _evenkeel_undo.claim }}"
        timeout: "{{ evenkeel_workload_timeout }}"
      when: _evenkeel_reverted

    - name: Wait for the reverted node's volumes
      evenkeel.cluster.wait_volumes_healthy:
        claim: "{{ _evenkeel_undo.claim }}"
        timeout: "{{ evenkeel_volume_timeout }}"
        stall_timeout: "{{ evenkeel_volume_stall_timeout }}"
      when: _evenkeel_reverted

    - name: Release the reverted or unchanged node
      evenkeel.cluster.node_release:
        claim: "{{ _evenkeel_undo.claim }}"
        completed: false
      when: _evenkeel_reverted or _evenkeel_undo.action == 'uncordon'

  rescue:
    - name: Record that the undo has failed too
      evenkeel.cluster._record_failure:

- name: Say in what state the node is left
  evenkeel.cluster._leave_node:
