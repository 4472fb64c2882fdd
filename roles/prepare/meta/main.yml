---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Checks the cluster, makes the plan, takes the lock, stages the release and backs up
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
