---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Holds the phases of the playbook rollback
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
