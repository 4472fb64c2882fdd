---
argument_specs:
  main:
    short_description: Proves that the release's charts are deployed
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
