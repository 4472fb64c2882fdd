---
- name: Fetch the releases
  ansible.builtin.import_playbook: evenkeel.cluster.fetch
