---
argument_specs:
  main:
    short_description: Checks every node against the target, from live state
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
