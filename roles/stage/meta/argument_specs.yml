---
argument_specs:
  main:
    short_description: Puts the verified release and its images on each host
    description: A phase of the playbook C(evenkeel.cluster.upgrade). It is private, and does not work alone.
    options: {}
