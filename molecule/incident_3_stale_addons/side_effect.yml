---
- name: A naive procedure reports false success
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Give the Job a finalizer that nothing removes
      ansible.builtin.command: >-
        {{ lab }} kubectl patch job/helm-install-rke2-coredns -n kube-system
        --type=merge --patch='{"metadata": {"finalizers": ["example.com/gone-controller"]}}'
      changed_when: true

    - name: Upgrade the server
      ansible.builtin.import_tasks: ../shared/tasks/swap_by_hand.yml
      vars: {node: server-1}

    - name: Let the chart controller do what it can, and check that the Jobs are Complete
      ansible.builtin.command: "{{ lab }} kubectl wait -n kube-system --timeout=3m {{ item }}"
      loop:
        - job/helm-install-rke2-coredns --for=jsonpath={.metadata.deletionTimestamp}
        - secret/sh.helm.release.v1.rke2-canal.v2 secret/sh.helm.release.v1.rke2-snapshot-controller-crd.v2 --for=create
        - jobs --all --for=condition=Complete
      register: naive
      until: naive is succeeded
      retries: 30
      delay: 2
      changed_when: false

    - name: See that CoreDNS is still old
      ansible.builtin.assert:
        that: "':v1.32.3' in dns_image"
