---
- name: Stage the release
  ansible.builtin.import_playbook: evenkeel.cluster.stage
