---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Takes one node through gate, drain, restart and recovery
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
