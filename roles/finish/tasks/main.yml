---
# After a failure, and in a run that restarts no node, only the report is left to do.
- name: Leave the hosts alone that are outside the cluster or excluded
  ansible.builtin.meta: end_host
  when: _evenkeel_run.is_other_host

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

- name: Prove the add-ons, if no agent has needed that
  ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: addons}
  when: _evenkeel_run.addons_are_untried

- name: Check the add-ons again
  ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: addon_jobs}
  when: _evenkeel_run.upgrades

- name: Verify
  block:
    - name: Check every node against the plan
      evenkeel.cluster._verify:
      run_once: true
      when: _evenkeel_run.restarts_nodes

    - name: Move the old image archives aside
      evenkeel.cluster._tidy:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_tidy') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true

    - name: Make the wanted files readable by root alone, on the nodes that needed no restart
      evenkeel.cluster._protect_files:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_protect') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Report
  ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: report}
