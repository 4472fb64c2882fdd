---
# Its play has the linear strategy, so the release is settled before any host is asked.
- name: Ask whether the services would start again
  block:
    - name: Make sure that the hosts are one cluster, and settle the release
      evenkeel.cluster.internal_step: {step: identification}
      run_once: true  # noqa: run-once[task]
    - name: Check the configuration, the files that it names, and the kernel
      evenkeel.cluster.internal_step: {step: start check}
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
