"""Plain descriptions of workloads, for the tests of the rules."""

from plugins.module_utils.rules.drains.pods import Pod

DEPLOYMENT = {"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": []}}}


def pod_of(name, node="agent-1", **more):
    """A pod of the Deployment whose name is what stands before the dash."""
    app = name.rpartition("-")[0]
    labels = {"app": app, "pod-template-hash": "abc"}
    return Pod("shop", name, name, node, "ReplicaSet", f"{app}-abc", labels=labels, **more)


def stateful(name, node="agent-1", **more):
    app = name.rpartition("-")[0]
    return Pod("shop", name, name, node, "StatefulSet", app, labels={"app": app}, **more)
