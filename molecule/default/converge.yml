---
# The nodes can be reached only from the lab's network, so the upgrade runs there, as a user would type it.
- name: Converge
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Find the inventory and the release
      ansible.builtin.command: "{{ lab }} {{ item }}"
      loop: [inventory, "release {{ target }}"]
      register: paths
      changed_when: false

    - name: Upgrade while the observer watches
      ansible.builtin.command:
        argv:
          - "{{ lab }}"
          - observe
          - ansible-playbook
          - --inventory={{ paths.results[0].stdout }}
          - --extra-vars=evenkeel_version={{ target }}
          - --extra-vars=evenkeel_artifacts={{ paths.results[1].stdout }}
          - --extra-vars=evenkeel_report_dir={{ reports }}
          - evenkeel.cluster.upgrade
      environment: {ANSIBLE_FORCE_COLOR: "0"}
      register: upgrade
      changed_when: "upgrade.stdout is search('changed=[1-9]') or 'restarted: no node' not in upgrade.stdout"

    - name: Show the observer's verdict
      ansible.builtin.debug:
        msg: "{{ upgrade.stdout_lines[-7:] }}"
