---
# For the hook after_uncordon. While it fails, the node stays unfinished and no other node starts.
#   smoke_test_url, and optionally smoke_test_text, which the page must hold, and smoke_test_tries.
- name: Check that the application answers
  ansible.builtin.uri:
    url: "{{ smoke_test_url }}"
    return_content: true
    timeout: 10
  delegate_to: localhost
  vars:
    # It may be set for all hosts, which includes the controller.
    ansible_become: false
  register: smoke_test_answer
  until: smoke_test_answer.status == 200 and smoke_test_text | default('') in smoke_test_answer.content
  retries: "{{ smoke_test_tries | default(12) }}"
  delay: 5
