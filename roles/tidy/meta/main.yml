---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Moves the old release's image archives aside
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
