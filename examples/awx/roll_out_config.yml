---
- name: Run evenkeel.cluster.configure
  ansible.builtin.import_playbook: evenkeel.cluster.configure
