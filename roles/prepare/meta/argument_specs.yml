---
# A blank or null value means the default. Ansible would refuse those for a `bool`, or for an option with a `default`.
argument_specs:
  main:
    short_description: Checks the cluster, makes the plan, takes the lock, stages the release and backs up
    description: >-
      Apply it to all of the cluster's hosts at once, as root, in a play of its own. It checks the variables of the role
      C(evenkeel.cluster.node) too. If anything fails, it writes the report and ends the playbook. See
      C(docs/own-playbooks.md).
    options:
      evenkeel_job:
        description: >-
          What a playbook of your own does: the name of one of the collection's playbooks that restart nodes, or else
          C(stage) or C(preflight). Set it in the play. See C(docs/own-playbooks.md). The default is C(upgrade).
        type: str
        choices: [upgrade, reboot, configure, rotate_certificates, take_out, bring_back, stage, preflight]
      evenkeel_version:
        description: >-
          The release to run, such as C(v1.33.4+rke2r1) or C(v1.33.4+k3s1), or a channel. The playbook C(verify) does
          without it, C(status) compares with it, and those that install no release ignore it. See
          C(docs/reference/releases.md).
        type: str
      evenkeel_via:
        description: >-
          Releases for the servers to pass through, in place of those that the route would choose. See
          C(docs/upgrade.md#several-minor-versions-at-once).
        type: list
        elements: str
      evenkeel_artifacts:
        description: >-
          A folder on the controller or a mirror's URL. Empty means upstream's release page. See C(docs/air-gap.md).
        type: str
      evenkeel_artifacts_ca:
        description: >-
          A further certificate authority for the mirror, proxy and channel server: a file on the controller, or PEM
          text.
        type: str
      evenkeel_channel_url:
        description: A channel server's URL, less the channel's name. Empty means upstream's.
        type: str
      evenkeel_hosts:
        description: >-
          The group or pattern of the cluster's hosts, for an inventory that also holds others. See
          C(docs/reference/hosts.md). The default is C(all).
        type: raw
      evenkeel_cluster_name:
        description: The cluster's name in the reports. Empty means that of its inventory group, or of its first server.
        type: str
      evenkeel_exclude_nodes:
        description: Nodes to leave alone. A host of that name is not contacted.
        type: list
        elements: str
      evenkeel_allow_downtime:
        description: >-
          Consent to the API's downtime with two etcd members, and to workloads that are down until their node is back.
          Pods that no other node can take are then stopped despite their budgets. The default is C(false).
        type: raw
      evenkeel_waivers:
        description: Blockers to set aside, as C(ID:OBJECT). See C(docs/reference/findings.md).
        type: list
        elements: str
      evenkeel_gates:
        description: >-
          Queries of your own to pass around each node. As a string, YAML or JSON. See C(docs/hooks-and-gates.md#gates).
        type: raw
      evenkeel_remove_finalizers:
        description: Finalizers that may be taken off a chart's old Job. See C(docs/reference/proof.md#add-ons).
        type: list
        elements: str
      evenkeel_addon_timeout:
        description: >-
          How long to wait for the add-ons. Each new pod of a rollout starts it afresh, up to 6 h. The default is
          C(10m).
        type: str
      evenkeel_kubeconfig:
        description: A kubeconfig on the controller. Empty means a server's admin kubeconfig.
        type: str
      evenkeel_context:
        description: The context to use in it. Empty means the current one.
        type: str
      evenkeel_backup_dir:
        description: A folder on the controller for a copy of the backup. See C(docs/rollback.md).
        type: str
      evenkeel_confirm_rollback:
        description: The id of the backup that C(evenkeel.cluster.rollback) may restore.
        type: str
      evenkeel_report_dir:
        description: >-
          The folder on the controller for the report and the diagnostics. See C(docs/reference/reports.md). The default
          is C(evenkeel-report).
        type: str
      evenkeel_max_unavailable:
        description: >-
          How many agents may be upgraded at once, as a count or a percentage such as C(10%). See
          C(docs/upgrade.md#several-agents-at-once). The default is C(1).
        type: str
      evenkeel_topology_key:
        description: >-
          A label, such as C(topology.kubernetes.io/zone), whose value the agents that are upgraded together must share.
        type: str
      evenkeel_stop_after:
        description: Pause after this many nodes. See C(docs/upgrade.md#canaries-windows-and-stops).
        type: str
      evenkeel_node_selector:
        description: Take only the nodes with these labels, written as for C(kubectl --selector).
        type: str
      evenkeel_window:
        description: >-
          Start only nodes that are expected to end within these times, such as C(Mon-Fri 22:00-05:00 Europe/Berlin).
        type: list
        elements: str
      evenkeel_reboot:
        description: >-
          One of C(always), C(if-required), C(restart-only) and C(never). Empty means C(always) for the playbook
          C(reboot), and C(never) for an upgrade. See C(docs/other-playbooks.md#reboot-and-patch).
        type: str
      evenkeel_node:
        description: >-
          The node for the playbooks C(take_out) and C(bring_back). See
          C(docs/other-playbooks.md#take-a-node-out-for-repair).
        type: str
      evenkeel_reason:
        description: Why C(take_out) takes it out. Other runs and the status show this text.
        type: str
      evenkeel_hook_before_run:
        description: Task files to run once the cluster is locked. See C(docs/hooks-and-gates.md#hooks).
        type: list
        elements: str
      evenkeel_hook_at_end:
        description: Task files to run after the report of a run that has not failed.
        type: list
        elements: str
      evenkeel_hook_on_failure:
        description: Task files to run after the report of a run that has failed.
        type: list
        elements: str
