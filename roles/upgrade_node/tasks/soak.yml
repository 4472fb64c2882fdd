---
- name: Soak
  evenkeel.cluster.internal_step: {step: soak}
