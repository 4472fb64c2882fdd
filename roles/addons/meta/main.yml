---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Proves that the release's charts are deployed
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
