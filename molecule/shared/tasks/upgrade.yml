---
# The nodes can be reached only from the lab's network, so the upgrade runs there, as a user would type it.
# With `stops_with` the run must fail, and say each of those texts.
# No deprecation is allowed but the one that ansible-core 2.16 reports of its own check of a role's arguments.
- name: Upgrade while the observer watches
  ansible.builtin.command: >-
    {{ lab }} {{ watch | default('observe') }}
    ansible-playbook --inventory={{ own_inventory | default(inventory) }} evenkeel.cluster.upgrade
    -e evenkeel_version={{ target }} -e evenkeel_artifacts={{ release }} -e evenkeel_report_dir={{ scratch }}/report
    {{ options | default('') }}
  environment: {ANSIBLE_FORCE_COLOR: "0"}
  register: upgrade
  changed_when: "upgrade.stdout is search('changed=[1-9]') or 'restarted: no node' not in upgrade.stdout"
  failed_when: >-
    upgrade.rc != (2 if stops_with is defined else 0) or stops_with | default([]) | reject('in', upgrade.stdout) | list != []
    or (upgrade.stdout ~ upgrade.stderr) is search('DEPRECATION WARNING(?!.: Using a mapping for .action)')

- name: Show how it ended
  ansible.builtin.debug:
    msg: "{{ upgrade.stdout.rpartition('TASK [')[2].splitlines()[1:] | select | list }}"
