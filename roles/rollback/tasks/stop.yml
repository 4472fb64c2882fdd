---
- name: Stop
  block:
    - name: Killall, and put the old files back
      evenkeel.cluster.internal_step: {step: stop}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
