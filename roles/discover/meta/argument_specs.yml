---
argument_specs:
  main:
    short_description: Reads each host's role, versions and health
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
