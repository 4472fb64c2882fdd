---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Takes one node through its gates, drain, restart and proof, and back into service
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
