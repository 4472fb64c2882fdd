---
- name: Run evenkeel.cluster.reboot
  ansible.builtin.import_playbook: evenkeel.cluster.reboot
