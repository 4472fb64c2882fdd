---
- name: A naive procedure gets stuck
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  vars:
    release_options: --fault=stale-sandbox
  tasks:
    - name: Drain a server
      ansible.builtin.command: "{{ lab }} kubectl drain server-1 --ignore-daemonsets --delete-emptydir-data --timeout=3m"
      changed_when: true

    - name: Restart it without killall
      ansible.builtin.import_tasks: ../shared/tasks/swap_by_hand.yml
      vars: {node: server-1}

    - name: See that the supervisor waits for ever, beside the old release's shims
      ansible.builtin.command: >-
        {{ lab }} ssh server-1 'systemctl is-active rke2-server; journalctl -u rke2-server; pgrep -af containerd-shim'
      register: naive
      until: naive.stdout.count('no current running pod found') > 1
      retries: 60
      delay: 2
      changed_when: false
      failed_when: naive.stdout_lines[0] != 'activating' or '/data/v1.32.3' not in naive.stdout
