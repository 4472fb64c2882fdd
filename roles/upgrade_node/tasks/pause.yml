---
- name: Start no further node
  ansible.builtin.meta: end_play
