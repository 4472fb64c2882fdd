---
requires_ansible: ">=2.16.0"
action_groups:
  cluster:
    - node_claim
    - node_cordon
    - node_drain
    - node_release
    - node_restart
    - swap_rke2_binary
    - wait_node_ready
    - wait_volumes_healthy
    - wait_workloads_ready
    - addon_job_replace
plugin_routing:
  modules:
    swap_binary:
      redirect: evenkeel.cluster.swap_rke2_binary
  action:
    swap_binary:
      redirect: evenkeel.cluster.swap_rke2_binary
