---
- name: Discover
  block:
    - name: Read each host afresh
      evenkeel.cluster._discover:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_verify') }}"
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

- name: Check the staged files, record what works, and back up
  ansible.builtin.include_tasks: before_restarts.yml
  when: _evenkeel_run.goes_on and not _evenkeel_run.has_stopped
