---
- name: Check the cluster
  ansible.builtin.import_playbook: evenkeel.cluster.preflight
