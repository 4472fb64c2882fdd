---
- name: Run evenkeel.cluster.stage
  ansible.builtin.import_playbook: evenkeel.cluster.stage
