---
- name: The collection meets a deadline, and says what to do
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/main.yml]
  tasks:
    - name: Refuse before any node is touched
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        stops_with: ["[pdb-never-allows] PodDisruptionBudget default/ledger", Failed before anything was changed]

    - name: With a waiver, name the node, the step, the blocking object, the evidence and the next command
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        options: >-
          -e evenkeel_drain_timeout=45s
          -e evenkeel_waivers=pdb-never-allows:default/ledger,workload-interrupted:default/ledger
        stops_with:
          - "Waived: [pdb-never-allows] PodDisruptionBudget default/ledger"
          - "agent-5: drain timed out after"
          - PodDisruptionBudget default/ledger allows 0 disruptions (1 healthy, 1 needed)
          - agent-5 is unchanged on {{ origin }} and has been uncordoned
          - relax the budget
          - 5 of 6 nodes run {{ target }}
          - "Observer: SAFE"

    - name: Do as it says
      ansible.builtin.command: "{{ lab }} kubectl delete poddisruptionbudget/ledger"
      changed_when: true

    - name: Finish
      ansible.builtin.import_tasks: ../shared/tasks/upgrade.yml
      vars:
        options: -e evenkeel_waivers=workload-interrupted:default/ledger
