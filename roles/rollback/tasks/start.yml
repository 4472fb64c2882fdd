---
- name: Start
  block:
    - name: Restore or rejoin, and start
      evenkeel.cluster.internal_step: {step: restore and start}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
    - name: Start no further node
      ansible.builtin.meta: end_play
