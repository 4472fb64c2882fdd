---
- name: Shut down
  block:
    - name: Cordon every node, and stop the pods gracefully
      evenkeel.cluster.internal_step: {step: shutdown}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
