---
name: Reboot
description: A blank answer means the collection's default, whatever the inventory says.
spec:
  - variable: evenkeel_reboot
    question_name: Reboot
    type: multiplechoice
    choices: [if-required, always, restart-only]
    default: if-required
    required: true
  - variable: evenkeel_node_selector
    question_name: Only nodes with these labels
    question_description: As for kubectl --selector.
    type: text
    required: false
  - variable: evenkeel_stop_after
    question_name: Pause after this many nodes
    type: integer
    min: 1
    max: 10000
    required: false
