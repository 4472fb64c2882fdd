---
- name: Close
  block:
    - name: Check the release, and close the host's journal
      evenkeel.cluster.internal_step: {step: closing}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
