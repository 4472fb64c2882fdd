---
- name: Prove all nodes
  block:
    - name: Start a probe pod on each node
      evenkeel.cluster._start_probes:
        moment: "{{ _evenkeel_proof }}"
      run_once: true

    - name: Try the network from each probe pod
      evenkeel.cluster._probe:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_probe') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true

    - name: Judge the results, and remove the probe pods
      evenkeel.cluster._judge_probes:
      run_once: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
