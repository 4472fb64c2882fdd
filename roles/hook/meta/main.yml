---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Runs the user's task files for one moment
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
