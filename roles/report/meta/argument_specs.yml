---
argument_specs:
  main:
    short_description: Releases the lock and writes the report
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
