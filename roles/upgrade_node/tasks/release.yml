---
- name: Wait for the volumes and the gates
  evenkeel.cluster.internal_step: {step: recovery}
