---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Proves with a probe pod on each node that the nodes work
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
