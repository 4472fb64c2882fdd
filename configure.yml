---
- name: Roll out configuration
  ansible.builtin.import_playbook: evenkeel.cluster.configure
