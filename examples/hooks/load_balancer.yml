---
# For the hooks before_drain, after_uncordon and on_failure. Takes the node out of an HAProxy backend and puts it back,
# through the statistics page, which needs `stats admin`. HAProxy's name for the server must be the Node's.
#   haproxy_stats_url, haproxy_backend, and if the page asks for them, haproxy_user and haproxy_password.
- name: Set the node's state in HAProxy
  # After a failure, only a node that is in service again goes back.
  when: evenkeel_hook.name != 'on_failure' or (evenkeel_hook.node != '' and evenkeel_hook.in_service)
  ansible.builtin.uri:
    url: "{{ haproxy_stats_url }}"
    url_username: "{{ haproxy_user | default(omit) }}"
    url_password: "{{ haproxy_password | default(omit) }}"
    force_basic_auth: "{{ haproxy_user is defined }}"
    method: POST
    body_format: form-urlencoded
    body:
      b: "{{ haproxy_backend }}"
      s: "{{ evenkeel_hook.node }}"
      action: "{{ 'drain' if evenkeel_hook.name == 'before_drain' else 'ready' }}"
    follow_redirects: none
    status_code: 303
  delegate_to: localhost
  vars:
    # It may be set for all hosts, which includes the controller.
    ansible_become: false
  register: haproxy_answer
  # HAProxy redirects whatever happened, and tells the outcome in the address.
  failed_when: haproxy_answer.location | default('') is not search('st=DONE')
