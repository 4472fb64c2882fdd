---
- name: Run evenkeel.cluster.rotate_certificates
  ansible.builtin.import_playbook: evenkeel.cluster.rotate_certificates
