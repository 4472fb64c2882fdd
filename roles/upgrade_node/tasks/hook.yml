---
- name: Hook
  ansible.builtin.import_role: {name: evenkeel.cluster.hook, rolespec_validate: false}
  vars:
    evenkeel_internal_moment: "{{ evenkeel_internal_part.partition(':')[2] }}"
