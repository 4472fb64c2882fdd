---
- name: Run evenkeel.cluster.status
  ansible.builtin.import_playbook: evenkeel.cluster.status
