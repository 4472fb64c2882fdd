"""KubeVirt's controller. A VM is a launcher pod; the annotation lab.invalid/migration makes it `fail` or `hang`."""

from __future__ import annotations

from labkit.places import WORKLOAD_IMAGE

from . import api
from .api import Object
from .virt_objects import MIGRATIONS, ROOT, VMIS, VMS, is_migratable, key, path, strategy

SCHEDULABLE, FINALIZER = "kubevirt.io/schedulable", "kubevirt.io/foregroundDeleteVirtualMachine"
PHASES = ("", "Pending", "Scheduling", "Scheduled", "PreparingTarget", "TargetReady", "Running")


def _claims(vmi: Object) -> list[str]:
    volumes = vmi["spec"].get("volumes") or ()
    return [each["persistentVolumeClaim"]["claimName"] for each in volumes if "persistentVolumeClaim" in each]


def _pod_path(pod: Object) -> str:
    return "/api/v1/namespaces/{}/pods/{}".format(*key(pod))


def _launch(vmi: Object, migration: str = "") -> None:
    namespace, name = key(vmi)
    own = {"kubevirt.io/created-by": vmi["metadata"]["uid"]}
    labels = {**own, "kubevirt.io": "virt-launcher", "kubevirt.io/migrationJobUID": migration}
    apart = [{"labelSelector": {"matchLabels": own}, "topologyKey": "kubernetes.io/hostname"}]
    mounts = [{"name": claim, "mountPath": f"/{claim}"} for claim in _claims(vmi)]
    disks = [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in _claims(vmi)]
    spec = {
        "restartPolicy": "Never",
        "nodeSelector": {**vmi["spec"].get("nodeSelector", {}), SCHEDULABLE: "true"},
        "affinity": {
            **vmi["spec"].get("affinity", {}),
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart},
        },
        "containers": [{"name": "compute", "image": WORKLOAD_IMAGE, "volumeMounts": mounts}],
        "volumes": [*disks, {"name": "private", "emptyDir": {}}],
    }
    metadata = {
        "generateName": f"virt-launcher-{name}-",
        "labels": {**vmi["metadata"].get("labels", {}), **labels},
        "annotations": {"kubevirt.io/domain": name},
        "ownerReferences": api.owned_by(vmi),
    }
    api.call("POST", f"/api/v1/namespaces/{namespace}/pods", {"metadata": metadata, "spec": spec})


def _end(pod: Object) -> None:
    """The pod stays, as a launcher does once its guest has gone."""
    if api.is_live(pod):
        api.call("PATCH", _pod_path(pod), {"spec": {"activeDeadlineSeconds": 1}})
    elif pod["status"]["phase"] == "Pending":
        api.call("DELETE", _pod_path(pod))


def _migratability(vmi: Object) -> Object:
    claims = (api.call("GET", f"/api/v1/namespaces/{key(vmi)[0]}/persistentvolumeclaims/{c}") for c in _claims(vmi))
    reason = "DisksNotLiveMigratable" if any("ReadWriteMany" not in c["spec"]["accessModes"] for c in claims) else ""
    reason = "HostDeviceNotLiveMigratable" if vmi["spec"]["domain"]["devices"].get("hostDevices") else reason
    return {"type": "LiveMigratable", "status": str(not reason), "reason": reason}


def _place(vmi: Object, node: str, **status: object) -> None:
    change = {"metadata": {"labels": {"kubevirt.io/nodeName": node}}, "status": {"nodeName": node, **status}}
    api.call("PATCH", path(VMIS, *key(vmi)), change)


def _tend_running(vmi: Object, pods: list[Object], migrations: list[Object]) -> None:
    home, evacuates = vmi["status"]["nodeName"], vmi["status"].get("evacuationNodeName") and is_migratable(vmi)
    if not any(api.is_live(pod) and pod["spec"]["nodeName"] == home for pod in pods):
        api.harm("the VM {}/{} was shut down unasked".format(*key(vmi)))
        api.call("PATCH", path(VMIS, *key(vmi)), {"status": {"phase": "Failed"}})
    elif evacuates and not migrations and vmi["spec"].get("evictionStrategy") != "External":
        kind = {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstanceMigration"}
        order = {"metadata": {"generateName": "kubevirt-evacuation-"}, "spec": {"vmiName": key(vmi)[1]}}
        api.call("POST", path(MIGRATIONS, key(vmi)[0]), {**kind, **order})
    wanted = {each["metadata"]["uid"] for each in migrations}
    for pod in pods:
        ordered = pod["metadata"]["labels"]["kubevirt.io/migrationJobUID"] in wanted
        if pod["spec"].get("nodeName") != home and not ordered and not api.has_ended(pod):
            _end(pod)


class VirtController:
    def __init__(self) -> None:
        self._stopped_on_request: dict[str, int] = {}

    def _tend_vm(self, vm: Object, vmi: Object | None) -> None:
        status, uid = vm.get("status", {}), vm["metadata"]["uid"]
        asked = next((each["action"] for each in status.get("stateChangeRequests") or ()), "")
        chosen = strategy(vm)
        rests = self._stopped_on_request.get(uid) == vm["metadata"]["generation"]
        by_itself = chosen in ("Always", "Once") or (chosen == "RerunOnFailure" and not rests)
        if asked == "Stop":
            self._stopped_on_request[uid] = vm["metadata"]["generation"]
        if vmi and (asked == "Stop" or chosen == "Halted" or (api.has_ended(vmi) and (asked or chosen == "Always"))):
            api.call("DELETE", path(VMIS, *key(vm)))
        elif vmi is None and asked != "Stop" and (asked == "Start" or by_itself):
            template = vm["spec"]["template"]
            metadata = {"name": key(vm)[1], "ownerReferences": api.owned_by(vm), "finalizers": [FINALIZER]}
            instance = {"metadata": {**template.get("metadata", {}), **metadata}, "spec": template["spec"]}
            api.call(
                "POST",
                path(VMIS, key(vm)[0]),
                {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance", **instance},
            )
        ready = vmi is not None and vmi.get("status", {}).get("phase") == "Running"
        done = bool(asked) and vmi is None
        if done or ready != status.get("ready"):
            change = {"ready": ready, **({"stateChangeRequests": None} if done else {})}
            api.call("PATCH", f"{path(VMS, *key(vm))}/status", {"status": change})

    @staticmethod
    def _tend_vmi(vmi: Object, pods: list[Object], migrations: list[Object]) -> None:
        status, where = vmi.get("status", {}), path(VMIS, *key(vmi))
        if "deletionTimestamp" in vmi["metadata"]:
            for pod in pods:
                api.call("DELETE", _pod_path(pod))
            if not pods:
                api.call("PATCH", where, {"metadata": {"finalizers": None}})
        elif not status.get("phase"):
            if not pods:
                _launch(vmi)
            api.call("PATCH", where, {"status": {"phase": "Scheduling"}})
        elif status["phase"] == "Scheduling":
            if not pods:
                api.call("PATCH", where, {"status": {"phase": "Failed"}})
            elif api.is_live(pods[0]):
                _place(vmi, pods[0]["spec"]["nodeName"], phase="Running", conditions=[_migratability(vmi)])
        elif status["phase"] == "Running":
            _tend_running(vmi, pods, migrations)

    @staticmethod
    def _tend_migration(migration: Object, vmi: Object | None, pods: list[Object]) -> None:
        phase, uid = migration.get("status", {}).get("phase", ""), migration["metadata"]["uid"]
        target = next((pod for pod in pods if pod["metadata"]["labels"]["kubevirt.io/migrationJobUID"] == uid), None)
        fate = vmi["metadata"].get("annotations", {}).get("lab.invalid/migration") if vmi else "fail"
        if vmi is None or vmi["status"]["phase"] != "Running":
            phase = "Failed"
        elif phase == "Pending" and target is None:
            _launch(vmi, uid)
        elif phase == "Running" and target and fate != "hang":
            source, failed = vmi["status"]["nodeName"], fate == "fail"
            state = {"migrationUid": uid, "sourceNode": source, "targetNode": target["spec"]["nodeName"]}
            outcome = {
                "completed": True,
                "failed": failed,
                "failureReason": "the guest's memory changes too fast" * failed,
            }
            arrived = {} if failed else {"evacuationNodeName": None}
            _place(vmi, source if failed else state["targetNode"], migrationState={**state, **outcome}, **arrived)
            phase = "Failed" if failed else "Succeeded"
        elif phase != "Running" and (phase != "Scheduling" or api.is_live(target)):
            phase = PHASES[PHASES.index(phase) + 1]
        api.call("PATCH", f"{path(MIGRATIONS, *key(migration))}/status", {"status": {"phase": phase}})

    def tick(self) -> None:
        for name, node in api.by_name("/api/v1/nodes").items():
            label = str(api.is_live(node)).lower()
            if node["metadata"]["labels"].get(SCHEDULABLE) != label:
                api.call("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"labels": {SCHEDULABLE: label}}})
        migrations = [each for each in api.items(f"{ROOT}/{MIGRATIONS}") if not api.has_ended(each)]
        vmis = {key(each): each for each in api.items(f"{ROOT}/{VMIS}")}
        launchers = api.items("/api/v1/pods?labelSelector=kubevirt.io%3Dvirt-launcher")

        def pods_of(vmi: Object | None) -> list[Object]:
            uid = vmi and vmi["metadata"]["uid"]
            return [pod for pod in launchers if pod["metadata"]["labels"]["kubevirt.io/created-by"] == uid]

        def subject(migration: Object) -> tuple[str, str]:
            return key(migration)[0], migration["spec"]["vmiName"]

        for vm in api.items(f"{ROOT}/{VMS}"):
            self._tend_vm(vm, vmis.get(key(vm)))
        for vmi in vmis.values():
            self._tend_vmi(vmi, pods_of(vmi), [each for each in migrations if subject(each) == key(vmi)])
        for each in migrations:
            self._tend_migration(each, vmis.get(subject(each)), pods_of(vmis.get(subject(each))))
