---
- name: Unlock, and write the report
  evenkeel.cluster.internal_step: {step: report}
