---
argument_specs:
  main:
    short_description: Restores the backup and the previous release on every node
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
