---
# A stale list of nodes lacks one, so every node that is looked at is done.
prerun: false
ansible:
  env:
    LAB_OPTIONS: --servers 1 --agents 1
  playbooks:
    create: ../shared/create.yml
    verify: ../shared/verify.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [create, side_effect, converge, verify, destroy]
