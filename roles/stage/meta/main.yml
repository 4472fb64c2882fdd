---
galaxy_info:
  author: The evenkeel.cluster contributors
  description: Puts the verified release and its images on each host
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
