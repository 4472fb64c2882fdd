---
- name: Uncordon
  evenkeel.cluster.node_cordon:
    name: "{{ evenkeel_internal_turn.node }}"
    state: uncordoned
- name: Wait for the evicted workloads
  evenkeel.cluster.wait_workloads_ready:
    name: "{{ evenkeel_internal_turn.node }}"
    timeout: "{{ evenkeel_workload_timeout }}"
    waivers: "{{ evenkeel_waivers }}"
