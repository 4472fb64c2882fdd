---
- name: Close the hop
  block:
    - name: Read the hosts afresh that the hop has restarted
      evenkeel.cluster._discover:
      loop: "{{ query('evenkeel.cluster._hosts', 'restarted') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true

    - name: Move the servers' old image archives aside
      evenkeel.cluster._set_archives_aside:
      loop: "{{ query('evenkeel.cluster._hosts', 'servers_in_hop') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Plan
  when: _evenkeel_run.goes_on
  block:
    - name: Check every node against the last hop's plan, and make the next
      evenkeel.cluster._begin_hop:
      run_once: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Pull any image that has gone since, record what works, and back up
  ansible.builtin.include_tasks: before_restarts.yml
  when: _evenkeel_run.goes_on and not _evenkeel_run.has_stopped
