---
- name: Hook
  block:
    - name: Hook
      ansible.builtin.import_role: {name: evenkeel.cluster.hook, rolespec_validate: false}
      vars:
        evenkeel_internal_moment: "{{ evenkeel_internal_end.hook }}"
  rescue:
    - name: Note the hook's failure
      evenkeel.cluster.internal_step: {step: halt}
    # Each hook is run once at most, so this ends.
    - name: Write the report again
      ansible.builtin.include_tasks: write.yml
