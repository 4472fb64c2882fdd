---
- name: Begin
  block:
    - name: Write the host's journal, which bars upgrades
      evenkeel.cluster.internal_step: {step: rollback journal}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
