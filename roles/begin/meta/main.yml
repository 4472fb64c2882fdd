---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Checks the variables and chooses the hosts
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
