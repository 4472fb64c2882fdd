---
# Of six K3s nodes, the last one's drain never ends, and nothing says why.
prerun: false
ansible:
  env:
    LAB_OPTIONS: --servers 1 --agents 5
    LAB_REVISION: k3s1
  playbooks:
    create: ../shared/create.yml
    verify: ../shared/verify.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [create, side_effect, converge, verify, destroy]
