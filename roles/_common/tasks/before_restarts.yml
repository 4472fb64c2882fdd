---
- name: Stage
  block:
    - name: Copy the release to each host, try its binary, and import its images
      evenkeel.cluster._stage:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_stage') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Record what works on each node
  ansible.builtin.import_tasks: proof.yml
  vars: {_evenkeel_proof: baseline}
  when: _evenkeel_run.restarts_nodes and _evenkeel_run.is_locked

- name: Back up
  block:
    - name: Save and check the datastore and the token
      evenkeel.cluster._back_up:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_back_up') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

# After the backup, so that a rollback does not bring the taints back.
- name: Taint
  when: _evenkeel_run.restarts_nodes and _evenkeel_run.is_locked
  block:
    - name: Steer evicted pods away from the nodes that wait
      evenkeel.cluster._taint_waiting_nodes:
      run_once: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
