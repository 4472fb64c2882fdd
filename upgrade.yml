---
- name: Upgrade the cluster
  ansible.builtin.import_playbook: evenkeel.cluster.upgrade
