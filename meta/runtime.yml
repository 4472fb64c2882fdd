---
requires_ansible: ">=2.16.0"
action_groups:
  cluster:
    - node_cordon
    - node_drain
    - wait_volumes_healthy
    - addon_job_replace
