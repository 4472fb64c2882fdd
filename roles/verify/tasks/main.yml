---
- name: Verify
  block:
    - name: Check every node against the target
      evenkeel.cluster.internal_step: {step: verification}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
