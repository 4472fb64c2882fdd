---
argument_specs:
  main:
    short_description: Takes one node through gate, drain, restart and recovery
    description: A phase of the collection's playbooks. It is private, and does not work alone.
    options:
      evenkeel_allow_downtime:
        description: Consent to downtime, for two etcd members and for pods that no other node can take.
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
