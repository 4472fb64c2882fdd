---
- name: Run evenkeel.cluster.bring_back
  ansible.builtin.import_playbook: evenkeel.cluster.bring_back
