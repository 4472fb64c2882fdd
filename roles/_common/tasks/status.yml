---
- name: Discover the cluster
  ansible.builtin.import_tasks: discover.yml

- name: Get access to the API
  ansible.builtin.include_tasks: connect.yml
  run_once: true
  when: _evenkeel_run.goes_on and not _evenkeel_cluster.is_fleet

- name: Read the cluster
  when: _evenkeel_run.goes_on
  block:
    - name: Show the status
      evenkeel.cluster._show_status:
        is_fleet: "{{ _evenkeel_cluster.is_fleet }}"
      run_once: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
