---
- name: Begin the hook {{ evenkeel_internal_moment }}
  evenkeel.cluster.internal_step:
    step: hook
    hook: "{{ evenkeel_internal_moment }}"
  register: evenkeel_internal_hook
- name: Run your tasks
  ansible.builtin.include_tasks:
    file: "{{ evenkeel_internal_file }}"
    apply:
      become: false
      timeout: "{{ evenkeel_internal_hook.seconds }}"
  loop: "{{ evenkeel_internal_hook.files }}"
  loop_control:
    loop_var: evenkeel_internal_file
    label: "{{ evenkeel_internal_file | basename }}"
  vars:
    evenkeel_hook: "{{ evenkeel_internal_hook.context }}"
- name: End the hook
  evenkeel.cluster.internal_step: {step: hook end}
