---
argument_specs:
  main:
    short_description: Proves with a probe pod on each node that the nodes work
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
