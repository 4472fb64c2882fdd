---
- name: Cordon
  evenkeel.cluster.node_cordon:
    name: "{{ evenkeel_internal_turn.node }}"
- name: Move the VMs, and drain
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
