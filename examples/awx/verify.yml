---
- name: Run evenkeel.cluster.verify
  ansible.builtin.import_playbook: evenkeel.cluster.verify
