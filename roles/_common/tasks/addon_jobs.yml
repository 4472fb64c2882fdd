---
- name: Add-ons
  block:
    - name: Wait until each add-on is deployed and rolled out, and replace stale Jobs
      evenkeel.cluster.addon_job_replace:
        run: "{{ _evenkeel_run.id }}"
        packaged: true
        timeout: "{{ _evenkeel_run.addon_timeout }}"
        remove_finalizers: "{{ _evenkeel_run.remove_finalizers }}"
      run_once: true
      delegate_to: "{{ lookup('evenkeel.cluster._hosts', 'api_server') }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
