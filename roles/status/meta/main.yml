---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Shows each node's versions, the lock, and what is unfinished
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
