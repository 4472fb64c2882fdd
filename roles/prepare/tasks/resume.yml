---
- name: Bring the API back
  delegate_to: "{{ _evenkeel_cluster.stranded }}"
  delegate_facts: true
  block:
    - name: Get the credentials that a reverted server will need
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: connect}

    - name: Finish the server's restart
      evenkeel.cluster._resume_restart:

    - name: Read the servers afresh
      evenkeel.cluster._discover:
      loop: "{{ query('evenkeel.cluster._hosts', 'servers') }}"
      delegate_to: "{{ item }}"
  rescue:
    - name: Undo what is safe to undo
      ansible.builtin.import_role: {name: evenkeel.cluster.node, tasks_from: failure}
