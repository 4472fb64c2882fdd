---
- name: Begin the hook {{ _evenkeel_moment }}
  evenkeel.cluster._hook:
    moment: "{{ _evenkeel_moment }}"
    state: running
  register: _evenkeel_hook

- name: Run your tasks
  ansible.builtin.include_tasks:
    file: "{{ _evenkeel_file }}"
    apply:
      become: false
      timeout: "{{ _evenkeel_hook.seconds }}"
  loop: "{{ _evenkeel_hook.files }}"
  loop_control:
    loop_var: _evenkeel_file
    label: "{{ _evenkeel_file | basename }}"
  vars:
    evenkeel_hook: "{{ _evenkeel_hook.context }}"

- name: End the hook
  evenkeel.cluster._hook:
    moment: "{{ _evenkeel_moment }}"
    state: done
