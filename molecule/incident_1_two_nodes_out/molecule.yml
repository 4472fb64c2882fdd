---
# Of four nodes two are cordoned at once, so volumes with three replicas can never become healthy.
prerun: false
ansible:
  env:
    LAB_OPTIONS: --servers 1 --agents 3 --with longhorn,kubevirt
  playbooks:
    create: ../shared/create.yml
    verify: ../shared/verify.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [create, side_effect, converge, verify, destroy]
