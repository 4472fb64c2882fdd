---
- name: Uncordon
  evenkeel.cluster.node_cordon:
    name: "{{ evenkeel_internal_turn.node }}"
    state: uncordoned
- name: Wait for the evicted workloads
  evenkeel.cluster.internal_step: {step: workloads}
