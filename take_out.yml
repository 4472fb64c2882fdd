---
- name: Take a node out for repair
  ansible.builtin.import_playbook: evenkeel.cluster.take_out
