---
- name: Rotate the certificates
  ansible.builtin.import_playbook: evenkeel.cluster.rotate_certificates
