---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Holds the tasks that several roles and playbooks share
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
