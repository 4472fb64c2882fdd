---
argument_specs:
  main:
    short_description: Finishes the restart of a server without which there is no API
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
