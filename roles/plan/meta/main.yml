---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Runs the preflight, shows the plan and takes the lock
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
