---
- name: Stage
  block:
    - name: Copy the files, try the binary, import the images
      evenkeel.cluster.internal_step: {step: staging}
      loop: "{{ query('evenkeel.cluster.internal_hosts', 'staged', 'share') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Stop the run
      evenkeel.cluster.internal_step: {step: halt}
