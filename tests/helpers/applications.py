"""Puts applications into a test's namespace, and watches how many of their pods are ready."""

import contextlib
import multiprocessing
from collections import Counter

from labkit import fragile, kube
from labkit.support import until

from . import lab

FORKS = multiprocessing.get_context("fork")
PINNED = {"kubernetes.io/hostname": "agent-1"}


def ready(namespace):
    live = (pod for pod in namespace.pods().values() if "deletionTimestamp" not in pod["metadata"])
    return Counter(pod["metadata"].get("labels", {}).get("app") for pod in live if kube.is_ready(pod))


def live(namespace, app):
    return sorted(name for name, pod in namespace.pods(app).items() if "deletionTimestamp" not in pod["metadata"])


def nodes_of(namespace, app):
    return sorted(namespace.pods(app)[name]["spec"].get("nodeName", "") for name in live(namespace, app))


@contextlib.contextmanager
def _in_background(work):
    """Not a thread: pytest-ansible forks, and a worker would hang for good on a lock that the thread held."""
    helper = FORKS.Process(target=work)
    helper.start()
    try:
        yield
    finally:
        helper.join()
    assert helper.exitcode == 0


@contextlib.contextmanager
def fewest_ready(namespace):
    """Yields a dict that has in the end, by application, the fewest ready pods that were seen."""
    fewest, done, answers = dict(ready(namespace)), FORKS.Event(), FORKS.SimpleQueue()

    def watch():
        while not done.wait(0.1):
            now = ready(namespace)
            fewest.update({app: min(count, now[app]) for app, count in fewest.items()})
        answers.put(fewest)

    with _in_background(watch):
        try:
            yield fewest
        finally:
            done.set()
    fewest.update(answers.get())


def meanwhile(condition, action):
    """Act in the background once the condition holds."""

    def act():
        until("the moment to act", condition)
        action()

    return _in_background(act)


def deploy(namespace, name, replicas=1, ready=None, node="agent-1", **pod):
    spec = {**fragile.server(node, 2), "terminationGracePeriodSeconds": 1, **pod}
    kube.apply(fragile.deployment(namespace.name, name, replicas, spec))
    namespace.wait_for(name, replicas if ready is None else ready)


def run_job(namespace, name, annotations=None, **spec):
    """It runs until `finish_job`."""
    job = {**fragile.job("agent-1", 0), **spec}
    script = "trap 'exit 1' TERM; until test -e /tmp/done; do sleep 0.2; done"
    job["template"]["spec"]["volumes"] = [{"name": "tmp", "emptyDir": {}}]
    job["template"]["spec"]["containers"][0].update(
        command=["sh", "-c", script], volumeMounts=[{"name": "tmp", "mountPath": "/tmp"}]
    )
    job["template"]["metadata"] = {"labels": {"app": name}, "annotations": annotations or {}}
    metadata = {"name": name, "namespace": namespace.name}
    kube.apply({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": job})
    namespace.wait_for(name, 1)


def write_into_empty_dir(pod, volume, name):
    folder = f"/var/lib/kubelet/pods/{pod['metadata']['uid']}/volumes/kubernetes.io~empty-dir/{volume}"
    lab.ssh(pod["spec"]["nodeName"], f"echo saved >{folder}/{name}")


def finish_job(namespace, name):
    (pod,) = namespace.pods(name).values()
    write_into_empty_dir(pod, "tmp", "done")


def job_status(namespace, name):
    return kube.get(f"/apis/batch/v1/namespaces/{namespace.name}/jobs/{name}")["status"]


def only_ready_on(node):
    """What a pod needs so that it starts anywhere, and becomes ready only on this node."""
    container = fragile.server(node, 0)["containers"][0]
    container["env"] = [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}]
    container["command"][-1] = f"test $NODE = {node} || exit 1; {container['command'][-1]}"
    return {"containers": [container]}


@contextlib.contextmanager
def local_volume(namespace, name, node="agent-1"):
    """Yields what a pod needs to mount it, as local-path would provide it."""
    label, size = f"{namespace.name}-{name}", {"storage": "1Mi"}
    here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": label}
    volume = {
        "capacity": size,
        "hostPath": {"path": f"/var/{label}", "type": "DirectoryOrCreate"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
    }
    claim = {"resources": {"requests": size}, "volumeName": label}
    metadata = {"name": name, "namespace": namespace.name}
    kube.apply(
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": label}, "spec": {**common, **volume}},
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {**common, **claim}},
    )
    try:
        yield {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}
    finally:
        kube.kubectl("delete", "persistentvolume", label, "--wait=false")
