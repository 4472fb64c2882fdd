---
- name: Run evenkeel.cluster.preflight
  ansible.builtin.import_playbook: evenkeel.cluster.preflight
