"""Reads and steers the lab's KubeVirt."""

from labkit import kube, sample_data
from labkit.support import until

UNMOVABLE = {"domain": {"devices": {"hostDevices": [{"name": "gpu", "deviceName": "lab.invalid/gpu"}]}}}


class Vm:
    def __init__(self, namespace, name, node, run=None, **more):
        self.name, self.label = name, f"{namespace.name}/{name}"
        self._root = f"/apis/kubevirt.io/v1/namespaces/{namespace.name}"
        kube.apply(sample_data.vm(namespace.name, name, node, run, **more))
        if run == {"runStrategy": "Manual"}:
            start = f"/apis/subresources.kubevirt.io/v1/namespaces/{namespace.name}/virtualmachines/{name}/start"
            kube.kubectl("replace", f"--raw={start}", "--filename=-", stdin="{}")

    def runs(self):
        until(f"{self.label} to run", lambda: self.node)
        return self

    @property
    def definition(self):
        return kube.get(f"{self._root}/virtualmachines/{self.name}")

    @property
    def instance(self):
        found = kube.get(f"{self._root}/virtualmachineinstances?fieldSelector=metadata.name%3D{self.name}")["items"]
        return found[0] if found else None

    @property
    def node(self):
        status = (self.instance or {}).get("status", {})
        return status["nodeName"] if status.get("phase") == "Running" else None

    @property
    def uid(self):
        return self.instance["metadata"]["uid"]

    @property
    def migrations(self):
        items = kube.get(f"{self._root}/virtualmachineinstancemigrations")["items"]
        return [each.get("status", {}).get("phase") for each in items if each["spec"]["vmiName"] == self.name]
