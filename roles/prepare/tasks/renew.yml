---
# These nodes cannot be drained, and the lock may be out of reach. Their pods keep running.
- name: Get access to the API, if it answers, to see whether another run holds the lock
  ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: connect}
  run_once: true
  when: _evenkeel_cluster.has_api

- name: Watch
  block:
    - name: Make sure that no other run is restarting these hosts
      evenkeel.cluster._watch_host:
      loop: "{{ query('evenkeel.cluster._hosts', 'expired') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Renew the servers
  block:
    - name: Rotate and restart each server, beginning with the members of etcd
      evenkeel.cluster._renew:
      loop: "{{ query('evenkeel.cluster._hosts', 'expired_in_order') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
      run_once: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Wait for the servers
  block:
    - name: Wait until each server serves its new certificates
      evenkeel.cluster._renew:
        only_waits: true
      loop: "{{ query('evenkeel.cluster._hosts', 'expired_servers') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Renew the agents
  block:
    - name: Rotate and restart each agent
      evenkeel.cluster._renew:
      loop: "{{ query('evenkeel.cluster._hosts', 'expired_agents') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:

- name: Discover
  block:
    - name: Read each host afresh
      evenkeel.cluster._discover:
      loop: "{{ query('evenkeel.cluster._hosts', 'to_discover') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
  rescue:
    - name: Record the failure
      evenkeel.cluster._record_failure:
