---
# Ansible lets the other hosts go on when one fails, so each phase records its failures before the next begins.
# After a failure, or after the plan in check mode, every later loop is empty and _evenkeel_run.goes_on is false.
- name: Check the variables, unless an earlier play has
  ansible.builtin.import_tasks: input.yml
  when: not _evenkeel_run.is_checked

- name: Discover the cluster
  ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: discover}

- name: Leave the hosts alone that are outside the cluster or excluded
  ansible.builtin.meta: end_host
  when: _evenkeel_run.is_other_host

- name: Finish the restart of a server without which there is no API
  ansible.builtin.include_tasks: resume.yml
  run_once: true
  when: _evenkeel_run.goes_on and _evenkeel_cluster.stranded != ''

- name: Renew certificates that have expired, without the API
  ansible.builtin.include_tasks: renew.yml
  when: _evenkeel_run.goes_on and _evenkeel_cluster.has_expired

- name: Check the hosts
  block:
    - name: Check that each service would start again
      evenkeel.cluster._check_start:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_check') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true

    - name: Compare each host's files with the wanted ones, and check that it would start with those
      evenkeel.cluster._check_config:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_compare') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Plan
  when: _evenkeel_run.goes_on
  block:
    - name: Get access to the API
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: connect}
      run_once: true

    - name: Check the cluster, and make the plan
      evenkeel.cluster._preflight:
      run_once: true

    - name: Take the lock, if there is work to do
      evenkeel.cluster._lock:
      run_once: true

    - name: Run your hook before_run
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: hook}
      vars: {_evenkeel_moment: before_run}
      run_once: true
      when: _evenkeel_run.has_hook_before_run
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Stage every hop's release, record what works, and back up
  ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: before_restarts}

- name: Report a failure, which ends the playbook
  ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: report}
  when: _evenkeel_run.failed
