---
- name: One node's turn
  block:
    - name: Wait until the cluster can spare the node
      evenkeel.cluster.internal_step: {step: gate}
      register: evenkeel_internal_turn
    # whole.yml is the usual turn. Hooks, a soak or an interrupted run make it a list of parts: see rules/turns.py.
    - name: Take its turn
      ansible.builtin.include_tasks: "{{ evenkeel_internal_part.partition(':')[0] }}.yml"
      loop: "{{ evenkeel_internal_turn.parts }}"
      loop_control: {loop_var: evenkeel_internal_part}
  rescue:
    - name: Stop the run, and revert the node if that is safe
      evenkeel.cluster.internal_step: {step: undo}
      register: evenkeel_internal_undone
    - name: Report, unless other turns may be under way
      when: evenkeel_internal_undone.report | default(true)
      ansible.builtin.include_role: {name: evenkeel.cluster.report, rolespec_validate: false}
