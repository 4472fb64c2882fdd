---
argument_specs:
  main:
    short_description: Proves that the release's charts are deployed
    description: A phase of the playbook C(evenkeel.cluster.upgrade). It is private, and does not work alone.
    options: {}
