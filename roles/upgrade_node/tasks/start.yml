---
- name: Wait until the node is Ready
  evenkeel.cluster.internal_step: {step: start}
- name: Prove that the node works
  evenkeel.cluster.wait_node_ready:
    timeout: "{{ evenkeel_start_timeout }}"
    waivers: "{{ evenkeel_waivers }}"
