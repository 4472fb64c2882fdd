---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Verifies the cluster, releases the lock and writes the report
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
