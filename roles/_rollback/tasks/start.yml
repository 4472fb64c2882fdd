---
- name: Start
  block:
    - name: Restore or rejoin, and start
      evenkeel.cluster._roll_back_host:
        state: started
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

    - name: Start no further node
      ansible.builtin.meta: end_play
