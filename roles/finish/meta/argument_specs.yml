---
argument_specs:
  main:
    short_description: Verifies the cluster, releases the lock and writes the report
    description: >-
      Apply it to all of the cluster's hosts at once, as root, in the last play. It uses the variables that the role
      C(evenkeel.cluster.prepare) was given, and fails if the run has. See C(docs/own-playbooks.md).
    options: {}
