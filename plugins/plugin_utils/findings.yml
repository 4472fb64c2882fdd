---
# Every finding. A report quotes `waiver`, and `make docs` writes docs/reference/findings.md from this file.
Input and hosts:
  authority-expired:
    meaning: A certificate authority has expired, which no rotation renews.
    waiver: The new certificates are not trusted either.
  authority-expiring:
    meaning: A certificate authority ends within a year.
    only_warns: true
  bad-input:
    meaning: A variable or option is missing or malformed.
  certificate-expired:
    meaning: A certificate has expired. Its object is `NODE:FILE`.
    waiver: The node restarts, which renews all but the authorities.
  certificate-expiring:
    meaning: Certificates end within 90 days.
    only_warns: true
  certificate-not-renewed:
    meaning: >-
      After a restart, a certificate is still expired or near its end. Its object is `NODE:FILE`. After a rotation, a
      port serves the old one, which cannot be waived.
    waiver: The run completes.
  controller-python:
    meaning: The controller lacks the `kubernetes` library, or `jmespath` for your gates.
  disk-space:
    meaning: The release and the backup would not fit on a host, or would cross the kubelet's eviction threshold.
    waiver: Staging may fail, or the kubelet evict pods.
  exclusion-unmatched:
    meaning: >-
      A name in `evenkeel_exclude_nodes` is neither a Node nor a host. A rollback without the API cannot always tell,
      and then warns or lets you waive it.
  host-address-floats:
    meaning: SSH reaches the host at an address of kube-vip or keepalived.
  host-duplicated:
    meaning: Two hosts are the same Node.
  host-error:
    meaning: Something else went wrong on the host; the message quotes it.
  host-ignored:
    meaning: A host is no node, or is unsupported and excluded, so the run goes on without it.
    only_warns: true
  host-not-a-node:
    meaning: The host runs neither RKE2 nor K3s, or belongs to no Node of this cluster.
  host-python:
    meaning: The host's Python is missing or too old.
  host-unreachable:
    meaning: SSH failed or fell silent.
  host-unsupported:
    meaning: The host runs Windows, has no systemd, or has another layout that is not supported.
  job-sliced:
    meaning: The AWX job is one slice of several.
  kubeconfig-outdated:
    meaning: A rotation has replaced the admin kubeconfig, so its copies need replacing.
    only_warns: true
  no-hosts:
    meaning: The inventory, `evenkeel_hosts` and `--limit` leave no host.
  no-servers:
    meaning: No host is a server, and no kubeconfig was given.
  node-excluded:
    meaning: A node stays behind, as you asked.
    only_warns: true
  node-not-in-inventory:
    meaning: A Node has no host, and is not in `evenkeel_exclude_nodes`.
  not-root:
    meaning: The task does not run as root.
  not-writable:
    meaning: The folder of the binary or of its unit, or the data dir, is read-only.
  own-node:
    meaning: The playbook runs on a node that is to be rebooted.
    waiver: The run ends with that reboot, and the next goes on.
  own-pod:
    meaning: The job runs in a pod on a node that is to be emptied.
    waiver: The drain leaves that pod, and the restart ends it.
  several-clusters:
    meaning: The hosts trust different certificate authorities. The remedy names each cluster's groups.
    waiver: For a rotation that is under way. Hosts and Nodes must still match.
  too-few-forks:
    meaning: Ansible has fewer forks than `evenkeel_max_unavailable` asks for, so fewer agents go at once.
    only_warns: true
  variable-misspelt:
    meaning: A variable's name is close to one of the collection's.
    waiver: It is taken for your own, and ignored.
  variable-unknown:
    meaning: An `evenkeel_` variable from `-e` is none of the collection's. In the inventory it is a warning.
    waiver: It is taken for your own, and ignored.
  window-too-short:
    meaning: A node is expected to take longer than any of the windows is open. Its object is `window`.
    waiver: Such a node starts whenever a window is open, and may end after it.

Configuration, and the next start:
  config-fixed:
    meaning: The new configuration changes a setting that a running cluster cannot change. Its object is `NODE:KEY`.
    waiver: The node may not start, or may lose its data or its network.
  config-invalid:
    meaning: >-
      The service could not read a configuration file, a setting is given under two names, or a file is too large.
  config-mismatch:
    meaning: Servers differ in a setting that must match. Its object is the key.
    waiver: A server may refuse to start.
  config-newer:
    meaning: A configuration file changed after the service started.
    only_warns: true
  config-unused:
    meaning: The service would ignore a new file or key. Unless the name is nearly right, this is only a warning.
    waiver: It is written all the same.
  flag-removed:
    meaning: The node passes a flag or feature gate that the target has dropped.
    waiver: The node restarts.
  flags-unchecked:
    meaning: The target is newer than the list of removed flags, so the node's own flags were not checked against it.
    only_warns: true
  key-rotation:
    meaning: Secrets are being encrypted with a new key. At the stages `prepare` and `rotate` it is a warning.
    waiver: The server restarts.
  known-bad-setting:
    meaning: The target does not start with one of the node's settings.
    waiver: The node restarts.
  start-in-doubt:
    meaning: The service will start, but something on the host is ignored, lost or left on the old release.
    only_warns: true
  unit-not-reloaded:
    meaning: The unit's files changed after systemd loaded them.
    waiver: The restart applies the change.
  will-not-start:
    meaning: A setting, file, token, sysctl or unit would stop the next start.
    waiver: The node restarts.

Versions and release files:
  api-removed:
    meaning: Something requests an API that the target no longer serves.
    only_warns: true
  artifact-corrupt:
    meaning: A checksum differs, a file is too large, or the tarball is not a safe RKE2 tarball.
  artifact-missing:
    meaning: A file is not in the folder, on the mirror or in the checksum list. `fetch` gets it.
  artifact-unreachable:
    meaning: The mirror or folder cannot be read.
  artifact-wrong-architecture:
    meaning: The files are for another architecture.
  artifact-wrong-version:
    meaning: The binary or the images belong to another release.
  channel-unknown:
    meaning: The channel server cannot be reached, or names no release.
  component-pinned:
    meaning: A setting such as `kube-apiserver-image` would keep a component on another release.
  downgrade:
    meaning: The target is older than what a node has.
  drain-needed:
    meaning: >-
      `evenkeel_keep_pods` is on, and this is a reboot, or not a patch release of K3s.
  image-import-failed:
    meaning: containerd did not take an archive.
  image-pull-failed:
    meaning: A node's registries do not deliver one of the new images.
    waiver: The node restarts without it.
  images-from-registry:
    meaning: Nodes without image archives pull from their registries.
    only_warns: true
  known-bad-step:
    meaning: This step between releases is known to do harm. The playbook `upgrade` adds a stop instead.
    waiver: The step is taken, with no stop.
  kubernetes-unsupported:
    meaning: Longhorn or KubeVirt is known not to support the target's minor version.
    waiver: It is taken there.
  release-too-old:
    meaning: The node runs a release before v1.26.10, v1.27.7 or v1.28.3.
    waiver: The run goes on.
  rpm-database-newer:
    meaning: A release's files were reverted, but not its packages.
    only_warns: true
  rpm-unusable:
    meaning: The RPMs cannot be downloaded, or would not install.
  servers-first:
    meaning: An agent would be upgraded while a server stays behind.
  skipped-minor:
    meaning: >-
      A server would skip a minor version, in a module or a playbook of your own. The playbook `upgrade` takes a route
      instead.
  version-skew:
    meaning: An agent that the run cannot take would be more than three minor versions behind the new apiservers.
    waiver: The servers go on all the same.
  wrong-distribution:
    meaning: The target is RKE2's and the node runs K3s, or the reverse.

The cluster:
  api-downtime:
    meaning: The API will be down for a time. With two etcd members it blocks until you consent.
  api-error:
    meaning: The API kept answering with an error.
  api-refused:
    meaning: The API refused a request, usually for lack of rights.
  api-unreachable:
    meaning: No server answers, or none has a certificate that the kubeconfig trusts.
  cannot-drain:
    meaning: The node that is to be taken out is NotReady.
  cordon-kept:
    meaning: Someone else's cordon was left in place.
    only_warns: true
  etcd-alarm:
    meaning: A member has a NOSPACE or CORRUPT alarm, so nothing can be written.
  etcd-learner:
    meaning: A member has not finished joining.
    waiver: It counts for nothing in the quorum.
  etcd-quorum:
    meaning: Stopping this member would cost the quorum.
  etcd-unhealthy:
    meaning: A member has no leader or does not answer.
  kubeconfig-unusable:
    meaning: The kubeconfig is missing, malformed or turns TLS verification off.
  kured-idle:
    meaning: kured may begin a reboot during the run.
    only_warns: true
  kured-lock-held:
    meaning: kured is rebooting a node.
    waiver: kured may cordon or restart a second node.
  lock-held:
    meaning: Another run is at work.
  lock-left:
    meaning: The lock could not be released. The next run takes it over.
    only_warns: true
  lock-lost:
    meaning: Another run took over, so this one stopped.
  managed-elsewhere:
    meaning: Rancher provisions the node, or it is Harvester's.
    waiver: That manager may undo the upgrade.
  no-nodes:
    meaning: The API lists no Nodes.
  node-condition:
    meaning: The Node is Ready, but has `NetworkUnavailable` or a pressure condition.
    waiver: Other nodes go on, and it does not count as spare capacity.
  node-cordoned:
    meaning: Someone else cordoned the node.
    waiver: It is upgraded and keeps its cordon. It neither holds up other nodes nor counts as room for their pods.
  node-must-wait:
    meaning: The node cannot join those that are in progress.
  node-not-found:
    meaning: There is no Node of that name.
  node-not-ready:
    meaning: The Node is NotReady.
    waiver: It is left behind. etcd's checks still count its absence.
  node-unfinished:
    meaning: An earlier run left a node unfinished that this run cannot finish.
  not-taken-out:
    meaning: A window or a stop kept `take_out` from its node. That is a failure, so that nobody switches the host off.
  record-too-new:
    meaning: A record was written by a newer release of the collection.
  record-unreadable:
    meaning: A record is damaged.
  round-continued:
    meaning: The run goes on with a rolling reboot or a rotation that an earlier one began.
    only_warns: true
  round-open:
    meaning: A rolling reboot with another `evenkeel_reboot` is half done.
  service-not-running:
    meaning: The service on a host is not active, or keeps crashing.
  taint-left:
    meaning: The taint that steers evicted pods could not be removed. The next run removes it.
    only_warns: true
  taint-refused:
    meaning: The waiting nodes could not be tainted, so pods may be evicted more than once.
    only_warns: true
  taken-out:
    meaning: A node is out for repair.
  upgrade-plan-active:
    meaning: A system-upgrade-controller Plan would act on a node.
    waiver: It may cordon or restart a second node.

Applications and the drain:
  chart-job-running:
    meaning: A chart's Job on the node was still running Helm when the drain timed out.
  controller-manager-idle:
    meaning: No kube-controller-manager was at work until the drain's deadline, so no pod was evicted.
    waiver: The pods are evicted, and their Services may keep sending them requests.
  emptydir-data:
    meaning: A Deployment or any other owner keeps data in an emptyDir, or the volume could not be looked at.
    waiver: The drain deletes that data.
  emptydir-deleted:
    meaning: Pods lose emptyDirs that are scratch. One line covers the whole plan.
    only_warns: true
  emptydir-not-measured:
    meaning: >-
      `node_drain` is waiting for the kubelet to measure an emptyDir, which it does every one to two minutes.
  eviction-refused:
    meaning: Something other than a budget, such as a webhook, kept refusing an eviction.
  job-evicted:
    meaning: A Job that can retry was still running, and its pod was evicted.
    only_warns: true
  job-running:
    meaning: An eviction would fail a running Job. The plan warns, and the drain waits until its deadline.
    waiver: Its pod is evicted at once.
  last-serving-pod:
    meaning: A workload's last ready pod could not leave, as no other pod of it was created or scheduled.
    waiver: The pod is evicted without waiting.
  no-spare-node:
    meaning: No other node can take some pods. It blocks until you consent to downtime.
  pdb-allows-none:
    meaning: A budget allows no eviction now. An operator such as CloudNativePG makes way once the node is cordoned.
    only_warns: true
  pdb-blocks-drain:
    meaning: A budget allows no eviction of a pod that keeps failing, or allowed none before the drain's deadline.
    waiver: The drain waits for the budget until its deadline, and never bypasses it.
  pdb-never-allows:
    meaning: >-
      A budget can never let the node's pods go: no replacement can start first, and no operator can hand their work to
      another pod.
    waiver: The drain waits for it until its deadline, and never bypasses it.
  pdb-overlap:
    meaning: Several budgets cover one pod, which the API never evicts. The drain tries again for 30 seconds.
  pod-terminating:
    meaning: A pod outlived its grace period. Finalizers are named, never removed.
  pod-without-controller:
    meaning: >-
      A pod has no controller, so nothing would bring it back. Name it in `evenkeel_delete_pods` or
      `evenkeel_leave_pods`.
  statefulset-emptydir:
    meaning: A StatefulSet keeps data in an emptyDir, or the volume could not be looked at.
    waiver: The drain deletes that data.
  too-little-room:
    meaning: Evicted pods will be Pending while their node is cordoned.
    only_warns: true
  webhook-on-nodes:
    meaning: A fail-closed webhook covers Node updates, which K3s needs before it starts flannel.
    waiver: The node restarts, and may stay without a pod network.
  webhook-taken-away:
    meaning: >-
      The drain would evict the last ready pod of a fail-closed webhook, and the cluster could not recover. It is a
      warning if other pods only wait for the node. Its object is the webhook's Service.
    waiver: The pod is evicted. You may have to set the webhook's `failurePolicy` to `Ignore` to recover.
  workload-cannot-start:
    meaning: A workload needs a ConfigMap or Secret that no longer exists, so no new pod of it can start.
    waiver: The drain begins. It still keeps the last ready pod.
  workload-interrupted:
    meaning: >-
      A workload loses its last ready pod. It is a warning if the pod starts again elsewhere, and a blocker if it stays
      down until its node is back.
    waiver: It is `evenkeel_allow_downtime` for this one workload.
  workload-not-ready:
    meaning: >-
      A pod's replacement did not start or become ready elsewhere, or an evicted workload or a stopped VM did not come
      back in time.
    waiver: The workload's pods are evicted without waiting, and the run goes on without it.
  workload-unhealthy:
    meaning: A workload had too few ready pods beforehand, and must only return to that count.
    only_warns: true

Storage and VMs:
  ceph-daemon-down:
    meaning: >-
      An OSD or monitor of Rook-Ceph has not come back, or a cordon keeps it off its node. Its object is the Deployment,
      such as `rook-ceph/rook-ceph-osd-3`.
    waiver: That daemon is not waited for.
  ceph-not-recovered:
    meaning: >-
      Ceph is degraded and makes no progress, its status is stale, or it would lose its quorum. Its object is the
      CephCluster.
    waiver: Its status, budgets and quorum are ignored. **A restart may then stop its I/O.**
  ceph-unhealthy:
    meaning: A Ceph cluster was unhealthy before the run. If its data is degraded, nodes with OSDs or monitors wait.
    only_warns: true
  mount-kept:
    meaning: A pod's volume stays mounted, as a process outside the pods uses it.
    only_warns: true
  postgres-not-recovered:
    meaning: A CloudNativePG cluster has fewer ready instances than before, or has not settled.
    waiver: It is not waited for.
  postgres-suspended:
    meaning: >-
      A CloudNativePG cluster has `cnpg.io/reconciliationLoop: disabled`. The preflight warns, and the run stops before
      a node that has an instance.
    waiver: Its instances are evicted, and **nothing replaces them** until you remove the annotation.
  postgres-unhealthy:
    meaning: A CloudNativePG cluster was unhealthy before the run, and must only return to what it had.
    only_warns: true
  share-not-serving:
    meaning: A shared Longhorn volume has clients and no running share manager.
    waiver: It is not waited for.
  storage-node-not-ready:
    meaning: Longhorn did not come back on a restarted node.
    waiver: Only the volumes are waited for.
  unmount-forced:
    meaning: A pod's volume did not unmount after its users were dead, and was detached by force.
    only_warns: true
  vm-cannot-move:
    meaning: A VM cannot be live-migrated, and is not in `evenkeel_stop_vms`.
  vm-migration-failed:
    meaning: A migration failed or was cancelled. The VM keeps running.
  vm-not-moved:
    meaning: A VM neither left nor stopped in time.
  vm-stopped:
    meaning: A VM is stopped while its node is drained, as you asked.
    only_warns: true
  volume-attached-idle:
    meaning: A volume is attached where no pod uses it, so nothing waits for it.
    only_warns: true
  volume-cannot-move:
    meaning: Longhorn's `node-drain-policy` is `block-for-eviction`, and there is no spare node for a replica.
    waiver: The replica stays, and is rebuilt.
  volume-cannot-recover:
    meaning: >-
      Too few nodes can take a Longhorn volume's replicas, now or after the restarts. The cause can be cordons, disabled
      scheduling, tags, zones, full disks, or that rebuilding is turned off.
    waiver: The run waits for as many replicas as the volume can have.
  volume-degraded:
    meaning: A Longhorn volume has not recovered, and makes no progress.
    waiver: It is not waited for.
  volume-faulted:
    meaning: A Longhorn volume has no usable replica.
    waiver: The volume is ignored.
  volume-last-replica:
    meaning: >-
      A Longhorn volume's last good replica is on a node that is to restart. It is only a warning where Longhorn's
      `node-drain-policy` lets a detached or `strict-local` volume stop.
    waiver: The volume is down while the node restarts. **A workload that uses it then gets I/O errors.**
  volume-moving:
    meaning: Longhorn's drain policy moves a replica off the node, and the drain waits for that.
    only_warns: true
  volume-stays-attached:
    meaning: >-
      A volume of any driver does not leave the node. It was attached by hand, is a standby volume, is used by a pod
      that the drain leaves, or its driver fails to detach it.
    waiver: It is not waited for. **The restart cuts off what uses it.**
  volume-stays-mounted:
    meaning: A pod that the drain leaves has a volume, which the restart unmounts.
    only_warns: true

Add-ons:
  addon-broken:
    meaning: Before the upgrade, a chart's release is not deployed or a workload of it is not ready.
    waiver: The upgrade begins. The add-on must still pass its proof.
  addon-cannot-roll-out:
    meaning: The pods on waived NotReady nodes use up the `maxUnavailable` of an add-on's DaemonSet.
    waiver: >-
      The upgrade begins. If the DaemonSet changes, it fails its proof unless you waive `addon-not-rolled-out`, which
      waives this too.
  addon-not-deployed:
    meaning: A chart's release is old or failed, its Job does not complete, or a manifest of K3s is not applied.
    waiver: Its Job is left alone, and the run goes on.
  addon-not-rolled-out:
    meaning: A chart is deployed, but a workload of it has old or unready pods, or Calico's operator has not finished.
    waiver: The run goes on.
  addon-reinstalls-crds:
    meaning: A chart's Job would delete CRDs after a failure. It is a warning until the release has failed.
    waiver: Its Job may be replaced.
  addon-rollout-stuck:
    meaning: An add-on's Deployment keeps an old pod, as there are too few nodes to start a new one.
    only_warns: true
  addons-unproven:
    meaning: A server stays behind, the upgrade was given up, or a chart is not managed by the chart controller.
    only_warns: true
  crds-recreated:
    meaning: A chart's CRDs were deleted and made again during the upgrade, and their objects are gone.
    waiver: The run goes on without those objects.
  finalizer-removed:
    meaning: A finalizer that you listed was taken off an old Job.
    only_warns: true
  job-failed:
    meaning: A Job that `addon_job_replace` made from your definition failed, vanished or did not end.
  job-terminating:
    meaning: An add-on's old Job does not go. Its finalizers are named.

One node's upgrade:
  check-failed-before:
    meaning: A check of the proof fails on some nodes, and no baseline says that it ever passed there.
    only_warns: true
  check-not-made:
    meaning: A check of the proof could not be made. The message says why.
    only_warns: true
  command-failed:
    meaning: A command on the host failed.
  gate-closed:
    meaning: The condition of one of your gates is not true, or Prometheus gives a series or no answer.
  gate-no-match:
    meaning: The query of one of your gates matches nothing.
  hook-failed:
    meaning: A task of one of your hooks failed.
  killall-incomplete:
    meaning: Processes survive SIGKILL.
  killall-script-failed:
    meaning: The installed script failed or hung, and its work was done without it.
    only_warns: true
  node-not-proven:
    meaning: A check that passed before the node's restart could not be made after it. The waiver may hold a `*`.
    waiver: The node is uncordoned, and the run goes on.
  node-not-working:
    meaning: A new pod on the node fails a check of the proof. The waiver may hold a `*`.
    waiver: The node is uncordoned, and the run goes on.
  not-planned:
    meaning: The playbook was changed so that a node would start outside the plan.
  not-rebooted:
    meaning: The host was told to reboot, and did not go down in time.
  not-staged:
    meaning: The staged release has gone from the host.
  not-started:
    meaning: The node did not come up on the target in time, or its service or its kubelet keeps crashing.
  not-steady:
    meaning: A wait ended before a good state had lasted long enough.
  not-upgraded:
    meaning: The final check found a node that falls short.
  not-verified:
    meaning: The final check did not run.
  reboot-need-unknown:
    meaning: The OS cannot tell whether it needs a reboot.
  restart-changes-release:
    meaning: The installed binary is not the running release, so a reboot would be an upgrade.
  restart-failed:
    meaning: A step of the restart failed, or the restart broke off.
  restart-not-begun:
    meaning: The restart's files could not be written, as on a full disk. The service was not stopped.
  restart-running:
    meaning: The restart on the host has not ended.
  reverted:
    meaning: The host went back to its old release by itself. In the next run it is a warning.
  run-interrupted:
    meaning: >-
      `ansible-playbook` ended before the run did, as it does on Ctrl-C.
  soak-failed:
    meaning: The node became NotReady, or its service crashed, during its soak.
  task-failed:
    meaning: Ansible itself failed a task.
  vip-removed:
    meaning: kube-vip did not give up its address in time, so it was taken off the host.
    only_warns: true

Backup and rollback:
  backup-damaged:
    meaning: A backup failed its check, or has changed since.
  backup-missing:
    meaning: >-
      There is no backup to restore. In an upgrade it is a warning: it is too late to take one.
  backup-older:
    meaning: A server holds a newer backup than the one to restore.
    waiver: The older one is restored.
  backup-yours:
    meaning: The datastore is external.
    waiver: You confirm that you have backed it up.
  drain-skipped:
    meaning: A rollback could not stop every pod gracefully.
    only_warns: true
  not-put-back:
    meaning: A node that did not come up cannot be reverted, as it cannot safely run its old release.
  restore-failed:
    meaning: >-
      `server --cluster-reset` failed. The message quotes its log.
  restore-yours:
    meaning: A rollback has stopped every node, and the datastore is external.
    waiver: You confirm that you have restored it.
  restored-already:
    meaning: The backup was restored before, and a node has another release again.
    waiver: It is restored again, and all since is lost.
  rollback-longhorn:
    meaning: Longhorn's records would go back in time, and its replicas would not.
    waiver: The rollback goes on.
  rollback-no-way:
    meaning: >-
      A node lacks its old release or was left out of an earlier rollback, the token has changed, or the restore could
      not work on these servers.
  rollback-unconfirmed:
    meaning: >-
      `evenkeel_confirm_rollback` is not the backup's id.
  rollback-unfinished:
    meaning: A rollback has begun, and no upgrade runs until it is finished.
