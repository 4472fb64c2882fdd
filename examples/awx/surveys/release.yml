---
name: Release
description: A blank answer means the collection's default, whatever the inventory says.
spec:
  - variable: evenkeel_version
    question_name: Release
    question_description: Such as v1.33.4+rke2r1, or a channel such as stable.
    type: text
    required: true
  - variable: evenkeel_reboot
    question_name: Reboot in the same drain
    type: multiplechoice
    choices: [never, if-required, always]
    default: never
    required: true
  - variable: evenkeel_soak
    question_name: Soak between nodes
    question_description: Such as 90s or 10m.
    type: text
    required: false
  - variable: evenkeel_waivers
    question_name: Waivers
    question_description: One ID:OBJECT on each line, as the plan names them.
    type: textarea
    required: false
