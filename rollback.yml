---
- name: Roll the cluster back
  ansible.builtin.import_playbook: evenkeel.cluster.rollback
