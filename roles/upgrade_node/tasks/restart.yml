---
- name: "{{ evenkeel_internal_turn.restart }}"
  evenkeel.cluster.swap_rke2_binary:
    version: "{{ evenkeel_internal_turn.version }}"
    keep_pods: "{{ evenkeel_internal_turn.keep_pods }}"
    timeout: "{{ evenkeel_start_timeout }}"
