---
- name: Recover
  block:
    - name: Replace the lock, wait for the Nodes, and lift our cordons
      evenkeel.cluster._recover_cluster:
      run_once: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Prove the add-ons and the nodes
  ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: addons}

- name: Close
  block:
    - name: Check each host's release, and close its journal
      evenkeel.cluster._roll_back_host:
        state: done
      loop: "{{ query('evenkeel.cluster._hosts', 'to_roll_back') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
