---
- name: Reboot the nodes
  ansible.builtin.import_playbook: evenkeel.cluster.reboot
