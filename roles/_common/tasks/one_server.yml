---
- name: Upgrade {{ _evenkeel_server }}
  ansible.builtin.include_role: {name: evenkeel.cluster.node}
  when: inventory_hostname == _evenkeel_server
