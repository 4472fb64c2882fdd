---
# Stop, swap and start leaves the old static pods running, and the new supervisor never becomes ready.
# The killall script at hand would avoid that, but it deletes files behind mounts.
prerun: false
ansible:
  env:
    LAB_OPTIONS: --servers 3 --agents 0 --with longhorn --killall-faults deletes-behind-mounts,keeps-manifests
  playbooks:
    create: ../shared/create.yml
    verify: ../shared/verify.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [create, side_effect, converge, verify, destroy]
