---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Checks every node against the target, from live state
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
