---
- name: Recover
  block:
    - name: Replace the lock, wait for the Nodes, and lift our cordons
      evenkeel.cluster.internal_step: {step: cluster recovery}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
