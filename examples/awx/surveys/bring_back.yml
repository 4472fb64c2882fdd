---
name: Bring back
description: Switch the host on first.
spec:
  - variable: evenkeel_node
    question_name: Node
    type: text
    required: true
