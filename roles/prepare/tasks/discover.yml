---
# A variable may refer to another's default, and only this role has those.
- name: Discover the cluster
  ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: discover}
