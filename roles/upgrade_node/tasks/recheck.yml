---
- name: Check the other nodes again
  evenkeel.cluster.internal_step: {step: recheck}
