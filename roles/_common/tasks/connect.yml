---
# Include this file, and do not import it: were the task skipped, that result would replace the kubeconfig.
- name: Connect
  block:
    - name: Read the admin kubeconfig, and find the routes to the API
      evenkeel.cluster._connect:
      delegate_to: "{{ lookup('evenkeel.cluster._hosts', 'api_server') }}"
      delegate_facts: true
      register: _evenkeel_admin
      no_log: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
