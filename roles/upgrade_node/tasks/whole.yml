---
- name: Take the node out
  ansible.builtin.import_tasks: drain.yml
- name: Restart it
  ansible.builtin.import_tasks: restart.yml
- name: See it start
  ansible.builtin.import_tasks: start.yml
- name: Put it back into service
  ansible.builtin.import_tasks: uncordon.yml
- name: Give it back
  ansible.builtin.import_tasks: release.yml
