---
- name: Leave this node alone
  ansible.builtin.meta: end_host
