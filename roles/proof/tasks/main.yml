---
# Its play has the linear strategy, so each of these tasks ends on every host before the next begins.
- name: Prove the nodes
  block:
    - name: Start a probe pod on each node
      evenkeel.cluster.internal_step: {step: probes}
      run_once: true  # noqa: run-once[task]
    - name: Try the network from the probe pod
      evenkeel.cluster.internal_step: {step: probe}
      loop: "{{ query('evenkeel.cluster.internal_hosts', 'probed', 'share') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
    - name: Judge the results, and remove the probe pods
      evenkeel.cluster.internal_step: {step: proof of all nodes}
      run_once: true  # noqa: run-once[task]
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
