---
- name: Run evenkeel.cluster.upgrade
  ansible.builtin.import_playbook: evenkeel.cluster.upgrade
