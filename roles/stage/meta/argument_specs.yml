---
argument_specs:
  main:
    short_description: Puts the verified release and its images on each host
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options: {}
