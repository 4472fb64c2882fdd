---
- name: Verify the cluster
  ansible.builtin.import_playbook: evenkeel.cluster.verify
