---
- name: Discover the cluster
  ansible.builtin.import_tasks: discover.yml

- name: Get access to the API
  ansible.builtin.include_tasks: connect.yml
  run_once: true
  when: _evenkeel_run.goes_on

- name: Read the cluster
  when: _evenkeel_run.goes_on
  block:
    - name: Check every node and add-on
      evenkeel.cluster._audit:
      run_once: true
      delegate_to: "{{ lookup('evenkeel.cluster._hosts', 'api_server') }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Prove that each node works
  ansible.builtin.import_tasks: proof.yml
  vars: {_evenkeel_proof: all-nodes}
  when: _evenkeel_run.goes_on
