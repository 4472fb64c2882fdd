---
- name: Bring a node back
  ansible.builtin.import_playbook: evenkeel.cluster.bring_back
