---
- name: Upgrade the cluster
  ansible.builtin.import_playbook: playbooks/upgrade.yml
