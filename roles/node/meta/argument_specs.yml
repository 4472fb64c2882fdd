---
# A blank or null value means the default. Ansible would refuse those for a `bool`, or for an option with a `default`.
argument_specs:
  main:
    short_description: Takes one node through its gates, drain, restart and proof, and back into service
    description: >-
      Apply it as root after the role C(evenkeel.cluster.prepare), in a play that takes one host at a time. If a step
      fails, it undoes what is safe to undo, writes the report and ends the playbook. See C(docs/own-playbooks.md).
    options:
      evenkeel_config_dir:
        description: >-
          For the playbook C(configure): a folder on the controller with the node's files. See
          C(docs/other-playbooks.md#change-the-configuration).
        type: str
      evenkeel_keep_pods:
        description: >-
          Restart K3s, or take a patch release of it, without a drain or killall. See
          C(docs/upgrade.md#a-patch-release-of-k3s-without-a-drain). The default is C(false).
        type: raw
      evenkeel_leave_pods:
        description: >-
          Pods that a drain leaves, as C(NAMESPACE/POD); C(*) matches any text. The restart kills them, and the kubelet
          starts them again as their restart policy says.
        type: list
        elements: str
      evenkeel_delete_pods:
        description: >-
          Pods that a drain deletes, with their grace period, whatever their budget and with or without a controller.
        type: list
        elements: str
      evenkeel_stop_vms:
        description: >-
          VMs to stop while the node is drained, as C(NAMESPACE/VM) or C(LABEL=VALUE). See
          C(docs/storage-and-vms.md#virtual-machines).
        type: list
        elements: str
      evenkeel_gate_timeout:
        description: >-
          How long to wait until etcd and the other nodes can spare this one, and for each of your gates. The default is
          C(5m).
        type: str
      evenkeel_migration_timeout:
        description: How long to wait for the next VM to leave the node. The default is C(30m).
        type: str
      evenkeel_drain_timeout:
        description: >-
          How long to wait for Jobs, then for the next pod to leave, and then for the volumes to detach. A pod that
          began to shut down in that time still gets its grace period and 30 s more. The default is C(10m).
        type: str
      evenkeel_start_timeout:
        description: >-
          How long the restart may make no progress. It is also the longest wait for the Node to be Ready, and for its
          proof. After it, the node is reverted if that is safe. The default is C(15m).
        type: str
      evenkeel_workload_timeout:
        description: >-
          How long to wait for the evicted pods' replacements to start, and for the workloads after the uncordon. The
          default is C(10m).
        type: str
      evenkeel_volume_stall_timeout:
        description: >-
          How long to wait for Longhorn, Ceph and Postgres while none makes progress. See C(docs/storage-and-vms.md).
          The default is C(15m).
        type: str
      evenkeel_volume_timeout:
        description: How long to wait for them at most. The default is C(6h).
        type: str
      evenkeel_soak:
        description: How long a node must stay Ready before the next one starts. The default is C(0s).
        type: str
      evenkeel_hook_before_drain:
        description: Task files to run before a node is cordoned.
        type: list
        elements: str
      evenkeel_hook_after_drain:
        description: Task files to run once it is empty.
        type: list
        elements: str
      evenkeel_hook_patch:
        description: Task files that then patch its OS.
        type: list
        elements: str
      evenkeel_hook_after_start:
        description: Task files to run once it is Ready, and still cordoned.
        type: list
        elements: str
      evenkeel_hook_after_uncordon:
        description: Task files to run once the evicted workloads are back.
        type: list
        elements: str
      evenkeel_hook_timeout:
        description: How long one task of a hook may take. The default is C(1h).
        type: str
