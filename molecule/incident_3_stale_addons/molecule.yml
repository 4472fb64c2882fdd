---
# A finalizer keeps an add-on's old Job, which is Complete, so CoreDNS stays old while all looks well.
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
