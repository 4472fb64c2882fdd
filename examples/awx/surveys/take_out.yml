---
name: Take out
description: Switch the host off only once the job has said that you may.
spec:
  - variable: evenkeel_node
    question_name: Node
    type: text
    required: true
  - variable: evenkeel_reason
    question_name: Reason
    question_description: Other jobs and the status show this text.
    type: text
    required: true
