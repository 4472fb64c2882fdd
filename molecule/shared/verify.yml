---
- name: Verify
  hosts: localhost
  gather_facts: false
  vars_files: [vars/main.yml]
  tasks:
    - name: Look for the lock
      ansible.builtin.command: "{{ lab }} kubectl get lease/evenkeel --namespace=kube-system --ignore-not-found"
      register: lock
      changed_when: false

    - name: Check that nodes and add-ons run the target, and that nothing of ours is left
      ansible.builtin.assert:
        that:
          - nodes | map(attribute='status.nodeInfo.kubeletVersion') | unique == [target]
          - nodes | selectattr('spec.unschedulable', 'defined') | list == []
          - "'evenkeel' not in nodes | map(attribute='metadata.annotations') | list | to_json"
          - "'1.33.4' in dns_image and '1.32.3' not in dns_image"
          - lock.stdout == ''
          - report.status == 'complete'
          - report.nodes | map(attribute='after') | list == [target] * nodes | length
          - report.addons | map(attribute='version') | list == add_ons[revision]
