---
- name: Watch
  block:
    - name: See whether a run still asks this host about its restart
      evenkeel.cluster.internal_step: {step: watch}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
