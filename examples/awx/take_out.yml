---
- name: Run evenkeel.cluster.take_out
  ansible.builtin.import_playbook: evenkeel.cluster.take_out
