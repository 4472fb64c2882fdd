---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Backs up the datastore and the token
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
