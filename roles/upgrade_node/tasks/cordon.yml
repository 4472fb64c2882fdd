---
- name: Cordon
  evenkeel.cluster.node_cordon:
    name: "{{ evenkeel_internal_turn.node }}"
- name: Check the other nodes again
  ansible.builtin.import_tasks: recheck.yml
