---
argument_specs:
  main:
    short_description: Shows each node's versions, the lock, and what is unfinished
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
