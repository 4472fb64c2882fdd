---
# A lookup gives each play its hosts, in the plan's order. After a failure, or after the plan in check mode, it gives
# none until the last play, which reports.

# The input is checked first, so that only the cluster's hosts take part in the rest. With localhost in the pattern, an
# empty inventory is an error and not a silent success.
- name: Check the input
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Check the input
      ansible.builtin.import_role: {name: evenkeel.cluster.prepare, tasks_from: input}
      vars: {evenkeel_job: upgrade, _evenkeel_takes_hops: true}

- name: Plan, lock, stage and back up
  hosts: "{{ query('evenkeel.cluster._hosts', 'checked') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.prepare]

# Agents that were unfinished together go together, as each may need the others back.
- name: Finish the nodes that an earlier run left unfinished
  hosts: "{{ query('evenkeel.cluster.planned_hosts', 'unfinished') }}"
  serial: "{{ query('evenkeel.cluster._hosts', 'unfinished', 'serial') }}"
  strategy: "{{ lookup('evenkeel.cluster._hosts', 'unfinished', 'strategy') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Do what is left of the steps below
      ansible.builtin.include_role: {name: evenkeel.cluster.node}

# These plays are empty if the target is one hop away. Otherwise they leave the last hop to the plays below.
- name: Take the servers through the hops on the way
  hosts: "{{ query('evenkeel.cluster._hosts', 'on_the_way') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: For each hop, upgrade the servers, prove the add-ons and back up
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: hops}

- name: Go on after three minor versions
  ansible.builtin.import_playbook: _further_hops.yml

- name: Go on after six minor versions
  ansible.builtin.import_playbook: _further_hops.yml

- name: Upgrade the servers
  hosts: "{{ query('evenkeel.cluster.planned_hosts', 'servers') }}"
  serial: 1
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.node]

- name: Prove the add-ons
  hosts: "{{ query('evenkeel.cluster._hosts', 'before_addons') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Prove the add-ons
      ansible.builtin.import_role: {name: evenkeel.cluster._common, tasks_from: addons}

# One at a time too, unless evenkeel_max_unavailable allows more.
- name: Upgrade the agents
  hosts: "{{ query('evenkeel.cluster.planned_hosts', 'agents') }}"
  serial: "{{ query('evenkeel.cluster._hosts', 'agents', 'serial') }}"
  strategy: "{{ lookup('evenkeel.cluster._hosts', 'agents', 'strategy') }}"
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.node]

- name: Verify, and report
  hosts: "{{ query('evenkeel.cluster._hosts', 'reporting') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  roles: [evenkeel.cluster.finish]
