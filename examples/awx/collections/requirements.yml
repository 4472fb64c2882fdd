---
collections:
  # Your clone of the collection. Pin a tag or a commit, so that a job changes only when you choose.
  - name: https://git.example.com/platform/evenkeel.cluster.git
    type: git
    version: main
