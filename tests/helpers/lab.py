"""Boots a lab for the tests, and reads and fills it with the lab's own tools."""

import contextlib
import gzip
import json
import re
from base64 import b64decode, b64encode

from labkit import cluster, kube, machine, network, places, sample_data, software
from labkit.places import WORKLOAD_IMAGE, Node
from labkit.support import until
from labkit.traps import lease, traces  # noqa: F401 (for the tests)

OLDER, OLD, NEW = "v1.31.4+rke2r1", "v1.32.3+rke2r1", "v1.33.4+rke2r1"
K3S_OLD, K3S_NEW = "v1.32.3+k3s1", "v1.33.4+k3s1"
IDLE = ["sh", "-c", "trap exit TERM; sleep 3600 & wait"]


@contextlib.contextmanager
def booted(servers, agents, version=OLD, **options):
    cluster.require_none_running()
    try:
        cluster.up(servers, agents, version, **options)
        # The tests build their releases on the lab's network, from which nothing can be downloaded.
        for release in (OLD, NEW):
            software.kubernetes(release[1:].partition("+")[0])
        with network.inside():
            yield
    finally:
        cluster.down()


def ssh(name, command, stdin=""):
    return machine.ssh(Node(name), command, stdin).strip()


def reboot(name):
    """Return once its kubelet has reported from the new boot."""
    machine.cut_power(Node(name))
    boot = until("SSH", lambda: ssh(name, "cat /proc/sys/kernel/random/boot_id"))
    until("its kubelet", lambda: boot in [item["status"]["nodeInfo"]["bootID"] for item in nodes().values()])


def boots():
    return {node.name: ssh(node.name, "cat /proc/sys/kernel/random/boot_id") for node in places.nodes()}


def story(name):
    """The reasons of our Events on the Node. kubectl must show them all, but it shuffles those of one second."""
    events = kube.get(f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={name},source=evenkeel")
    reasons = [each["reason"].removeprefix("Evenkeel") for each in events["items"]]
    shown = re.findall(r"(?m)^ +(?:Normal|Warning) +Evenkeel(\w+)", kube.kubectl("describe", "node", name))
    assert set(reasons) <= set(shown)
    return reasons


def leave_note(name):
    kube.kubectl("create", "configmap", name, "--namespace=default")


def notes():
    items = kube.get("/api/v1/namespaces/default/configmaps")["items"]
    return sorted({item["metadata"]["name"] for item in items} - {"kube-root-ca.crt"})


def ctr(name, words):
    return ssh(name, f"/var/lib/rancher/rke2/bin/ctr -a /run/k3s/containerd/containerd.sock -n k8s.io {words}")


def images(name):
    return ctr(name, "images ls -q")


def start_log(name, unit=""):
    """What RKE2, or else that unit, has logged since it last started."""
    unit = unit or f"rke2-{name.partition('-')[0]}"
    return ssh(name, f"journalctl _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID {unit})")


def etcd(name, path, **body):
    tls = "/var/lib/rancher/rke2/server/tls/etcd"
    options = f"--cacert {tls}/server-ca.crt --cert {tls}/client.crt --key {tls}/client.key"
    return json.loads(ssh(name, f"curl -sSf {options} -d @- https://127.0.0.1:2382/v3/{path}", json.dumps(body)))


def nodes():
    return {item["metadata"]["name"]: item for item in kube.get("/api/v1/nodes")["items"]}


def versions():
    return {name: item["status"]["nodeInfo"]["kubeletVersion"] for name, item in nodes().items()}


def cordoned():
    return sorted(name for name, item in nodes().items() if item["spec"].get("unschedulable"))


def pods(namespace):
    return {item["metadata"]["name"]: item for item in kube.get(f"/api/v1/namespaces/{namespace}/pods")["items"]}


def fail_release(namespace, secret):
    """Mark a Helm release as failed, as the chart Job's plugin for that does."""
    item = json.loads(kube.kubectl("get", secret, f"-n={namespace}", "-o=json"))
    release = json.loads(gzip.decompress(b64decode(b64decode(item["data"]["release"]))))
    release["info"]["status"] = item["metadata"]["labels"]["status"] = "failed"
    item["data"]["release"] = b64encode(b64encode(gzip.compress(json.dumps(release).encode()))).decode()
    kube.kubectl("replace", "--filename=-", stdin=json.dumps(item))


class Namespace:
    def __init__(self, name):
        self.name = name
        kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        until("its service account", lambda: kube.get(f"/api/v1/namespaces/{name}/serviceaccounts/default"))

    def _object(self, api, kind, name, spec, **metadata):
        metadata = {"name": name, "namespace": self.name, **metadata}
        kube.apply({"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec})

    def pods(self, app=None):
        return {
            name: pod
            for name, pod in pods(self.name).items()
            if app in (None, pod["metadata"].get("labels", {}).get("app"))
        }

    def wait_for(self, app, count):
        until(f"{count} of {app}", lambda: sum(map(kube.is_ready, self.pods(app).values())) == count)

    @staticmethod
    def _pod(node, command=IDLE, requests=None, mounts=(), **more):
        """A pod that prefers the node, and goes elsewhere when that is cordoned."""
        container = {"name": "main", "image": WORKLOAD_IMAGE, "command": command, "resources": {"requests": requests}}
        container["volumeMounts"] = [{"name": name, "mountPath": f"/{name}"} for name in mounts]
        return {"containers": [container], "affinity": sample_data.preferring(node), **more}

    def bare_pod(self, name, node):
        self._object("v1", "Pod", name, self._pod(node, nodeName=node), labels={"app": name})
        self.wait_for(name, 1)

    def workload(self, kind, name, node, ready=1, **pod):
        template = {"metadata": {"labels": {"app": name}}, "spec": self._pod(node, **pod)}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        self._object("apps/v1", kind, name, {**spec, "serviceName": name} if kind == "StatefulSet" else spec)
        self.wait_for(name, ready)

    def among(self, names):
        return [name for name in names if name.startswith(f"{self.name}/")]

    def budget(self, name, app, least):
        spec = {"minAvailable": least, "selector": {"matchLabels": {"app": app}}}
        self._object("policy/v1", "PodDisruptionBudget", name, spec)
        path = f"/apis/policy/v1/namespaces/{self.name}/poddisruptionbudgets/{name}"
        until("the budget's status", lambda: kube.get(path)["status"].get("desiredHealthy") == least)

    def clear(self):
        kinds = "virtualmachines,virtualmachineinstancemigrations,helmcharts,jobs,deployments,replicasets,statefulsets"
        kinds += ",daemonsets,poddisruptionbudgets,pods,persistentvolumeclaims"

        def emptied():
            kube.kubectl("delete", kinds, "--all", f"--namespace={self.name}", "--grace-period=1", "--wait=false")
            return not self.pods()

        # A controller may add a pod while its object is being deleted.
        until("its pods to go", emptied)
