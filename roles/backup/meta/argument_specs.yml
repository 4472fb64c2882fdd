---
argument_specs:
  main:
    short_description: Backs up the datastore and the token
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
