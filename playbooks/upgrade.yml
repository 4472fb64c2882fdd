---
# The lookup gives each phase its hosts, in the plan's order. After a failure, or after the plan in check mode, it
# gives none, and the run falls through to the next play that can report. The first role checks every variable, and
# more closely than rolespec_validate could. A play of turns has `serial: 1` unless agents may be out together.

# With localhost in the pattern, an empty inventory is an error and not a silent success.
- name: Begin
  hosts: all,localhost
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Begin
      ansible.builtin.import_role: {name: evenkeel.cluster.begin, rolespec_validate: false}

- name: Discover the hosts
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all', 'after begin') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Discover
      ansible.builtin.import_role: {name: evenkeel.cluster.discover, rolespec_validate: false}

- name: Bring the API back
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'stranded') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Resume
      ansible.builtin.import_role: {name: evenkeel.cluster.resume, rolespec_validate: false}

- name: Check that each service would start again
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'selected') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Check the start
      ansible.builtin.import_role: {name: evenkeel.cluster.discover, tasks_from: starts, rolespec_validate: false}

- name: Plan, and lock the cluster
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first, or to report') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan
      ansible.builtin.import_role: {name: evenkeel.cluster.plan, rolespec_validate: false}

- name: Stage the release
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'staged') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Stage
      ansible.builtin.import_role: {name: evenkeel.cluster.stage, rolespec_validate: false}

- name: Record what works on each node
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'probed') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Probe
      ansible.builtin.import_role: {name: evenkeel.cluster.proof, rolespec_validate: false}

- name: Back up the datastore
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'backing up') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Back up
      ansible.builtin.import_role: {name: evenkeel.cluster.backup, rolespec_validate: false}

- name: Upgrade a server
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'servers') }}"
  serial: "{{ query('evenkeel.cluster.internal_hosts', 'servers', 'serial') }}"
  strategy: "{{ lookup('evenkeel.cluster.internal_hosts', 'servers', 'strategy') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Upgrade node
      ansible.builtin.import_role: {name: evenkeel.cluster.upgrade_node, rolespec_validate: false}

- name: Prove the add-ons
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first, or to report') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Add-ons
      ansible.builtin.import_role: {name: evenkeel.cluster.addons, rolespec_validate: false}

- name: Prove that each node works with the new add-ons
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'probed') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  tasks:
    - name: Probe
      ansible.builtin.import_role: {name: evenkeel.cluster.proof, rolespec_validate: false}

- name: Upgrade an agent
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'agents') }}"
  serial: "{{ query('evenkeel.cluster.internal_hosts', 'agents', 'serial') }}"
  strategy: "{{ lookup('evenkeel.cluster.internal_hosts', 'agents', 'strategy') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Upgrade node
      ansible.builtin.import_role: {name: evenkeel.cluster.upgrade_node, rolespec_validate: false}

- name: Read the hosts afresh
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Discover
      ansible.builtin.import_role: {name: evenkeel.cluster.discover, rolespec_validate: false}

- name: Verify
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'first, or to report') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Verify
      ansible.builtin.import_role: {name: evenkeel.cluster.verify, rolespec_validate: false}

- name: Tidy up
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'untidy') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Tidy
      ansible.builtin.import_role: {name: evenkeel.cluster.tidy, rolespec_validate: false}

- name: Report
  hosts: "{{ query('evenkeel.cluster.internal_hosts', 'reporter') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: evenkeel.cluster.report, rolespec_validate: false}
