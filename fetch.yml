---
- name: Show the cluster's state
  ansible.builtin.import_playbook: evenkeel.cluster.fetch
