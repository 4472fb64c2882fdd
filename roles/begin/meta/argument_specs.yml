---
argument_specs:
  main:
    short_description: Checks the variables and chooses the hosts
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options:
      evenkeel_version:
        description: The release to run, such as V(v1.33.4+rke2r1) or V(v1.33.4+k3s1), or a channel.
        type: str
        required: true
      evenkeel_artifacts:
        description: A folder on the controller, or a mirror's URL. Empty means upstream's release page.
        type: str
        default: ""
      evenkeel_artifacts_ca:
        description: The mirror's certificate authority, as a file on the controller or as PEM text.
        type: str
        default: ""
      evenkeel_channel_url:
        description: A channel server's URL, less the channel's name. Empty means upstream's.
        type: str
        default: ""
      evenkeel_hosts:
        description: The group or pattern of the cluster's hosts.
        type: str
        default: all
      evenkeel_exclude_nodes:
        description: Nodes, or hosts, to leave alone.
        type: list
        elements: str
        default: []
      evenkeel_report_dir:
        description: The folder on the controller for C(report.json) and C(report.md).
        type: str
        default: evenkeel-report
      evenkeel_backup_dir:
        description: A folder on the controller for a copy of the backup. Empty means no copy.
        type: str
        default: ""
      evenkeel_confirm_rollback:
        description: The id of the backup that C(evenkeel.cluster.rollback) may restore.
        type: str
        default: ""
      evenkeel_kubeconfig:
        description: A kubeconfig on the controller. Empty means the admin kubeconfig of a server.
        type: str
        default: ""
      evenkeel_context:
        description: The context to use in that kubeconfig.
        type: str
        default: ""
      evenkeel_allow_downtime:
        description: Consent to downtime, for two etcd members and for pods that no other node can take.
        type: bool
        default: false
      evenkeel_keep_pods:
        description: Take a patch release of K3s without a drain or killall.
        type: bool
        default: false
      evenkeel_waivers:
        description: Blockers to set aside, as C(ID:OBJECT).
        type: list
        elements: str
        default: []
      evenkeel_leave_pods:
        description: Pods that a drain leaves, as C(NAMESPACE/POD). C(*) matches any text.
        type: list
        elements: str
        default: []
      evenkeel_delete_pods:
        description: Pods that a drain deletes, whatever their budget and with or without a controller.
        type: list
        elements: str
        default: []
      evenkeel_gate_timeout:
        description: How long to wait until the cluster can spare a node.
        type: str
        default: 5m
      evenkeel_drain_timeout:
        description: How long to keep trying to drain a node.
        type: str
        default: 10m
      evenkeel_start_timeout:
        description: How long to wait for the restart, and then again for the Node to be Ready.
        type: str
        default: 15m
      evenkeel_workload_timeout:
        description: How long to wait for the evicted workloads.
        type: str
        default: 10m
      evenkeel_stop_vms:
        description: VMs to stop while their node is out, as C(NAMESPACE/VM) or C(LABEL=VALUE).
        type: list
        elements: str
        default: []
      evenkeel_migration_timeout:
        description: How long to wait for the next VM to leave a node.
        type: str
        default: 30m
      evenkeel_volume_timeout:
        description: How long to wait for Longhorn's volumes, at most.
        type: str
        default: 6h
      evenkeel_volume_stall_timeout:
        description: How long to wait for them while none makes progress.
        type: str
        default: 15m
      evenkeel_addon_timeout:
        description: How long to wait for the add-ons.
        type: str
        default: 10m
      evenkeel_remove_finalizers:
        description: Finalizers that may be taken off a chart's old Job.
        type: list
        elements: str
        default: []
      evenkeel_gates:
        description: Queries of your own, each with a JMESPath condition, to pass before and after each node.
        type: list
        elements: dict
        default: []
