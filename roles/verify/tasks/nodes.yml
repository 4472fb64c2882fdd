---
- name: Verify
  block:
    - name: Check every node
      evenkeel.cluster.internal_step: {step: verification}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
