---
- name: Discover
  block:
    - name: Read each host's role, versions and health
      evenkeel.cluster._discover:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_discover') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Identify
  when: _evenkeel_run.goes_on
  block:
    - name: Make sure that the hosts are one cluster, and settle the release
      evenkeel.cluster._identify:
      run_once: true
      register: _evenkeel_cluster
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
