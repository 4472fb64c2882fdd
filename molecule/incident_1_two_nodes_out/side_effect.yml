---
- name: A naive procedure gets stuck
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Let Longhorn replace a lost replica without delay
      ansible.builtin.command: >-
        {{ lab }} kubectl patch settings.longhorn.io/replica-replenishment-wait-interval -n longhorn-system
        --type=merge --patch='{"value": "0"}'
      changed_when: true

    - name: Drain a second node while the first is still cordoned
      ansible.builtin.command: "{{ lab }} kubectl {{ item }}"
      loop:
        - cordon agent-1 agent-2
        - drain agent-1 agent-2 --ignore-daemonsets --delete-emptydir-data --timeout=3m
        - wait volumes.longhorn.io --all -A --for=jsonpath={.status.robustness}=degraded --timeout=1m
      changed_when: true

    # Longhorn's status is late, so the first try may still see a rebuild that ended between the two drains.
    - name: See that the wait for healthy volumes does not end, although a rebuild takes six seconds
      ansible.builtin.command: >-
        {{ lab }} kubectl wait volumes.longhorn.io --all -A --for=jsonpath={.status.robustness}=healthy --timeout=30s
      register: naive
      changed_when: false
      failed_when: "'timed out' not in naive.stderr or 'condition met' in naive.stdout"
      until: naive is not failed
      retries: 2
      delay: 0
