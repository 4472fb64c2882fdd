---
- name: Wait until the node is Ready
  evenkeel.cluster.internal_step: {step: start}
