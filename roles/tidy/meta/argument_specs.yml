---
argument_specs:
  main:
    short_description: Moves the old release's image archives aside
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
