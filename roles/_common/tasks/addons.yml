---
- name: Prove the add-ons
  ansible.builtin.import_tasks: addon_jobs.yml
  when: _evenkeel_run.goes_on

# A new CNI or DNS can break every node.
- name: Prove that each node works with them
  ansible.builtin.import_tasks: proof.yml
  vars: {_evenkeel_proof: all-nodes}
  when: _evenkeel_run.addons_may_roll
