---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Restores the backup and the previous release on every node
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
