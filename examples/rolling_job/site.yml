---
- name: Check the cluster, and lock it
  hosts: all
  gather_facts: false
  become: true
  vars: &job
    evenkeel_job: reboot
    evenkeel_hook_patch: "{{ playbook_dir }}/while_empty.yml"
  roles: [evenkeel.cluster.prepare]

- name: Drain, change and reboot one node at a time
  hosts: "{{ query('evenkeel.cluster.planned_hosts') }}"
  serial: 1
  gather_facts: false
  become: true
  vars: *job
  roles: [evenkeel.cluster.node]

- name: Verify, unlock and report
  hosts: all
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.finish]
