---
# Fills a folder with the files of every hop to a release, for carrying across an air gap. It needs no inventory.

- name: Fetch the releases
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Download and verify each hop's files
      evenkeel.cluster._fetch:
      tags: [always]
