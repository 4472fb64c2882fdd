---
- name: A naive procedure gets stuck
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Deploy a pod that its budget never lets go
      ansible.builtin.command: "{{ lab }} kubectl {{ item }}"
      loop: ["apply --filename={{ playbook_dir }}/files/ledger.yml", rollout status deployment/ledger --timeout=1m]
      changed_when: true

    - name: See that a plain drain goes on until it is killed, and leaves its cordon
      ansible.builtin.command: "timeout 30 {{ lab }} kubectl drain agent-5 --ignore-daemonsets --delete-emptydir-data"
      register: naive
      changed_when: true
      failed_when: naive.rc != 124 or nodes | selectattr('spec.unschedulable', 'defined') | list | length != 1

    - name: Lift that cordon
      ansible.builtin.command: "{{ lab }} kubectl uncordon agent-5"
      changed_when: true
