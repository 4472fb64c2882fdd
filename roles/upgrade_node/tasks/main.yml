---
- name: Upgrade one node
  block:
    - name: Wait until the cluster can spare the node
      evenkeel.cluster.internal_step: {step: gate}
      register: evenkeel_internal_turn

    # An interrupted run may have got past the restart.
    - name: Take the node out
      when: evenkeel_internal_turn.restart
      block:
        - name: Cordon
          evenkeel.cluster.node_cordon:
            name: "{{ evenkeel_internal_turn.node }}"
        - name: Move the VMs, and drain
          when: not evenkeel_internal_turn.keep_pods
          evenkeel.cluster.node_drain:
            name: "{{ evenkeel_internal_turn.node }}"
            timeout: "{{ evenkeel_drain_timeout }}"
            leave_pods: "{{ evenkeel_leave_pods }}"
            delete_pods: "{{ evenkeel_delete_pods }}"
            waivers: "{{ evenkeel_waivers }}"
            allow_downtime: "{{ evenkeel_allow_downtime }}"
            stop_vms: "{{ evenkeel_stop_vms }}"
            migration_timeout: "{{ evenkeel_migration_timeout }}"
        - name: Wait for the volumes to detach, and check the other nodes again
          evenkeel.cluster.internal_step: {step: recheck}
        - name: Killall, swap and start
          evenkeel.cluster.swap_binary:
            version: "{{ evenkeel_internal_turn.version }}"
            keep_pods: "{{ evenkeel_internal_turn.keep_pods }}"
            timeout: "{{ evenkeel_start_timeout }}"

    - name: Wait until the node is Ready on the target
      evenkeel.cluster.internal_step: {step: start}
    - name: Uncordon
      evenkeel.cluster.node_cordon:
        name: "{{ evenkeel_internal_turn.node }}"
        state: uncordoned
    - name: Wait for the evicted workloads, the volumes and the gates
      evenkeel.cluster.internal_step: {step: recovery}
  rescue:
    - name: Stop the run, and put the node back if that is safe
      evenkeel.cluster.internal_step: {step: undo}
    - name: Start no further node
      ansible.builtin.meta: end_play
