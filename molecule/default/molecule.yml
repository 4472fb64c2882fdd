---
# Three servers and an agent go up one minor version while the observer watches.
prerun: false
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
