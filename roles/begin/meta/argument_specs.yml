---
argument_specs:
  main:
    short_description: Checks the variables and chooses the hosts
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options:
      evenkeel_version:
        description: >-
          The release to run, such as C(v1.33.4+rke2r1) or C(v1.33.4+k3s1), or a channel. The playbook C(verify) does
          without it, and C(reboot), C(status) and C(rollback) ignore it. See C(docs/versions.md).
        type: str
        required: true
      evenkeel_artifacts:
        description: >-
          A folder on the controller or a mirror's URL. Empty means upstream's release page. See C(docs/artifacts.md).
        type: str
        default: ""
      evenkeel_artifacts_ca:
        description: >-
          A further certificate authority for the mirror, proxy and channel server: a file on the controller, or PEM
          text.
        type: str
        default: ""
      evenkeel_channel_url:
        description: A channel server's URL, less the channel's name. Empty means upstream's.
        type: str
        default: ""
      evenkeel_hosts:
        description: >-
          The group or pattern of the cluster's hosts, for an inventory that also holds others. See
          C(docs/inventories.md).
        type: str
        default: all
      evenkeel_exclude_nodes:
        description: Nodes to leave alone. A host of that name is not contacted.
        type: list
        elements: str
        default: []
      evenkeel_allow_downtime:
        description: >-
          Consent to the API's downtime with two etcd members, and to workloads that are down until their node is back.
          Pods to which no other node is open are then stopped despite their budgets.
        type: bool
        default: false
      evenkeel_waivers:
        description: Blockers to set aside, as C(ID:OBJECT). See C(docs/findings.md).
        type: list
        elements: str
        default: []
      evenkeel_gates:
        description: Queries of your own to pass around each node. As a string, YAML or JSON. See C(docs/gates.md).
        type: list
        elements: dict
        default: []
      evenkeel_remove_finalizers:
        description: Finalizers that may be taken off a chart's old Job. See C(docs/addons.md).
        type: list
        elements: str
        default: []
      evenkeel_addon_timeout:
        description: How long to wait for the add-ons. Each new pod of a rollout starts it afresh, up to 6 h.
        type: str
        default: 10m
      evenkeel_kubeconfig:
        description: A kubeconfig on the controller. Empty means a server's admin kubeconfig.
        type: str
        default: ""
      evenkeel_context:
        description: The context to use in it. Empty means the current one.
        type: str
        default: ""
      evenkeel_backup_dir:
        description: A folder on the controller for a copy of the backup. See C(docs/rollback.md).
        type: str
        default: ""
      evenkeel_confirm_rollback:
        description: The id of the backup that C(evenkeel.cluster.rollback) may restore.
        type: str
        default: ""
      evenkeel_report_dir:
        description: The folder on the controller for the report and the diagnostics. See C(docs/reports.md).
        type: str
        default: evenkeel-report
      evenkeel_keep_pods:
        description: >-
          Take a patch release of K3s without a drain or killall. See C(docs/k3s.md#patch-releases-without-a-drain).
        type: bool
        default: false
      evenkeel_leave_pods:
        description: >-
          Pods that a drain leaves, as C(NAMESPACE/POD); C(*) matches any text. The restart kills them, and the
          kubelet starts them again as their restart policy says.
        type: list
        elements: str
        default: []
      evenkeel_delete_pods:
        description: >-
          Pods that a drain deletes, with their grace period, whatever their budget and with or without a controller.
        type: list
        elements: str
        default: []
      evenkeel_stop_vms:
        description: VMs to stop while the node is out, as C(NAMESPACE/VM) or C(LABEL=VALUE). See C(docs/vms.md).
        type: list
        elements: str
        default: []
      evenkeel_gate_timeout:
        description: How long to wait until etcd and the other nodes can spare this one, and for each of your gates.
        type: str
        default: 5m
      evenkeel_migration_timeout:
        description: How long to wait for the next VM to leave the node.
        type: str
        default: 30m
      evenkeel_drain_timeout:
        description: >-
          How long to wait for Jobs, then for the next pod to leave, and then for the volumes to detach. A pod that began
          to shut down in that time still gets its grace period and 30 s more.
        type: str
        default: 10m
      evenkeel_start_timeout:
        description: >-
          How long the restart may make no progress. It is also the longest wait for the Node to be Ready, and for its
          proof. After it, the node is reverted if that is safe.
        type: str
        default: 15m
      evenkeel_workload_timeout:
        description: How long to wait for the evicted pods' replacements to start, and for the workloads after the uncordon.
        type: str
        default: 10m
      evenkeel_volume_stall_timeout:
        description: How long to wait for Longhorn, Ceph and Postgres while none makes progress. See C(docs/storage.md).
        type: str
        default: 15m
      evenkeel_volume_timeout:
        description: How long to wait for them at most.
        type: str
        default: 6h
      evenkeel_max_unavailable:
        description: How many agents may be out at once, as a count or a percentage such as C(10%). See C(docs/parallel.md).
        type: str
        default: "1"
      evenkeel_topology_key:
        description: A label, such as C(topology.kubernetes.io/zone), whose value the agents that are out together must share.
        type: str
        default: ""
      evenkeel_stop_after:
        description: Pause after this many nodes. See C(docs/pace.md).
        type: str
        default: ""
      evenkeel_node_selector:
        description: Take only the nodes with these labels, written as for C(kubectl --selector).
        type: str
        default: ""
      evenkeel_window:
        description: Start no node outside these times, such as C(Mon-Fri 22:00-05:00 Europe/Berlin).
        type: list
        elements: str
        default: []
      evenkeel_soak:
        description: How long a node must stay Ready before the next one starts.
        type: str
        default: 0s
      evenkeel_reboot:
        description: >-
          One of C(always), C(if-required), C(restart-only) and C(never). Empty means C(always) for the playbook
          C(reboot), and C(never) for an upgrade. See C(docs/reboots.md).
        type: str
        default: ""
      evenkeel_hook_before_run:
        description: Task files to run once the cluster is locked. See C(docs/hooks.md).
        type: list
        elements: str
        default: []
      evenkeel_hook_before_drain:
        description: Task files to run before a node is cordoned.
        type: list
        elements: str
        default: []
      evenkeel_hook_after_drain:
        description: Task files to run once it is empty.
        type: list
        elements: str
        default: []
      evenkeel_hook_patch:
        description: Task files that then patch its OS.
        type: list
        elements: str
        default: []
      evenkeel_hook_after_start:
        description: Task files to run once it is Ready, and still cordoned.
        type: list
        elements: str
        default: []
      evenkeel_hook_after_uncordon:
        description: Task files to run once the evicted workloads are back.
        type: list
        elements: str
        default: []
      evenkeel_hook_at_end:
        description: Task files to run after the report of a run that has not failed.
        type: list
        elements: str
        default: []
      evenkeel_hook_on_failure:
        description: Task files to run after the report of one that has.
        type: list
        elements: str
        default: []
      evenkeel_hook_timeout:
        description: How long one task of a hook may take.
        type: str
        default: 1h
