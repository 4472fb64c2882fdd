---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Finishes the restart of a server without which there is no API
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
