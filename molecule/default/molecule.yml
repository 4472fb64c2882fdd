---
# Three servers and an agent go up one minor version while the observer watches.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook: ["--extra-vars=@${MOLECULE_SCENARIO_DIRECTORY}/vars.yml"]
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
