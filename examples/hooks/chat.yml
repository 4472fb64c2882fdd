---
# For any hook. Posts a line to a webhook that takes {"text": ...}, as those of Slack and Mattermost do.
#   chat_webhook_url: a secret, so keep it in a vault or an AWX credential.
- name: Tell the chat
  ansible.builtin.uri:
    url: "{{ chat_webhook_url }}"
    method: POST
    body_format: json
    body:
      text: "{{ chat_text | replace('&', '&amp;') | replace('<', '&lt;') | replace('>', '&gt;') }}"
    status_code: [200, 202, 204]
  vars:
    # It may be set for all hosts, which includes the controller.
    ansible_become: false
    chat_step: "{{ evenkeel_hook.playbook }} {{ evenkeel_hook.target }}: {{ evenkeel_hook.name }} {{ evenkeel_hook.node }}"
    chat_text: "{{ evenkeel_hook.summary | default(chat_step | trim) }}"
  delegate_to: localhost
  no_log: true
  # A chat that is down is no reason to stop an upgrade.
  failed_when: false
