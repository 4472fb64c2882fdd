---
argument_specs:
  main:
    short_description: Runs the preflight, shows the plan and takes the lock
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
