---
# Three servers and an agent go up one minor version while the observer watches, through a kill and a power cut.
prerun: false
ansible:
  env:
    LAB_OPTIONS: --servers 3 --agents 1
  playbooks:
    create: ../shared/create.yml
    verify: ../shared/verify.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
