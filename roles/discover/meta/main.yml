---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Reads each host's role, versions and health
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
