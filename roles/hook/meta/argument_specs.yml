---
argument_specs:
  main:
    short_description: Runs the user's task files for one moment
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
