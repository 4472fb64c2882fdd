---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the Nodes and the locks
      ansible.builtin.command: "{{ lab }} kubectl get {{ item }} --output=json"
      loop: [nodes, leases --namespace=kube-system --field-selector=metadata.name=evenkeel]
      register: answers
      changed_when: false

    - name: Check that all run the target, and that nothing of ours is left
      vars:
        nodes: "{{ (answers.results[0].stdout | from_json)['items'] }}"
        report: "{{ lookup('ansible.builtin.file', reports ~ '/report.json') | from_json }}"
      ansible.builtin.assert:
        that:
          - nodes | map(attribute='status.nodeInfo.kubeletVersion') | list == [target] * 4
          - nodes | selectattr('spec.unschedulable', 'defined') | list == []
          - "'evenkeel' not in nodes | map(attribute='metadata.annotations') | list | to_json"
          - (answers.results[1].stdout | from_json)['items'] == []
          - report.status == 'complete'
          - report.nodes | map(attribute='after') | list == [target] * 4
