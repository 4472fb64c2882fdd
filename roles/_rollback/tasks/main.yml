---
- name: Discover the cluster
  ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: discover}

- name: Watch
  block:
    - name: Make sure that no other run is restarting a host
      evenkeel.cluster._watch_host:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_watch') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Get access to the API
  ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: connect}
  run_once: true
  when: _evenkeel_run.goes_on

- name: Plan
  block:
    - name: Choose the backup, and say what will be lost
      evenkeel.cluster._plan_rollback:
      run_once: true
      when: _evenkeel_run.goes_on

    - name: Check that the backup is whole
      evenkeel.cluster._check_backup:
      run_once: true
      loop: "{{ query('evenkeel.cluster._hosts', 'restorer') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true

    - name: Take the lock
      evenkeel.cluster._lock_rollback:
      run_once: true
      when: _evenkeel_run.rolls_back

    - name: Write each host's journal, which bars upgrades
      evenkeel.cluster._roll_back_host:
        state: begun
      loop: "{{ query('evenkeel.cluster._hosts', 'to_roll_back') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Stop
  block:
    - name: Cordon every node, and stop the pods gracefully
      evenkeel.cluster._stop_workloads:
      run_once: true
      when: _evenkeel_run.is_locked

    - name: Killall, and restore the old files
      evenkeel.cluster._roll_back_host:
        state: stopped
      loop: "{{ query('evenkeel.cluster._hosts', 'to_roll_back') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
