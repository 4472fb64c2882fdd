"""Applications with no disruption budget, which a drain as kubectl makes it takes down. See docs/dev/lab.md."""

from __future__ import annotations

import base64
import sys
from typing import Any

from . import authority, kube, machine, network, operators
from .places import AUTHORITY, LAB, STATE, SWITCH, WORKLOAD_IMAGE, nodes
from .sample_data import preferring
from .support import until

Object = dict[str, Any]
NAMESPACE, PORT, WEBHOOK_PORT = "fragile", 8080, 8443
STORES = "stores.lab.invalid/v1"
NODE_PORTS = {"one": 30081, "pair": 30082, "store": 30083, "policy": 30084}
START_SECONDS, STOP_SECONDS, JOB_SECONDS = 3, 4, 15


def server(node: str, start_seconds: float = START_SECONDS) -> Object:
    """A pod's spec. As a well-made server does, it goes on serving until kube-proxy has heard that it is leaving."""
    script = f"sleep {start_seconds} & wait; mkdir /www; echo ok >/www/index.html; httpd -f -p {PORT} -h /www & wait"
    container = {
        "name": "main",
        "image": WORKLOAD_IMAGE,
        "command": ["sh", "-c", f"trap 'sleep {STOP_SECONDS}; exit' TERM; {script}"],
        "readinessProbe": {"httpGet": {"port": PORT}, "periodSeconds": 1, "timeoutSeconds": 5},
    }
    return {"containers": [container], "affinity": preferring(node)}


def job(node: str, seconds: float) -> Object:
    """The spec of a Job that an eviction fails."""
    command = ["sh", "-c", f"trap 'exit 1' TERM; sleep {seconds} & wait"]
    pod = {"containers": [{"name": "main", "image": WORKLOAD_IMAGE, "command": command}], "restartPolicy": "Never"}
    return {"backoffLimit": 0, "template": {"spec": {**pod, "affinity": preferring(node)}}}


def _item(api: str, kind: str, namespace: str, name: str, **content: object) -> Object:
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **content}


def deployment(namespace: str, name: str, replicas: int, pod: Object) -> Object:
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return _item("apps/v1", "Deployment", namespace, name, spec=spec)


def store(namespace: str, name: str, replicas: int, pod: Object, **more: object) -> Object:
    """A resource whose operator owns its pods directly, as CloudNativePG and Strimzi do."""
    return _item(STORES, "Store", namespace, name, spec={"replicas": replicas, "pod": pod, **more})


def start_operator() -> None:
    operators.define(STORES, "Store")
    until("the kind Store", lambda: kube.get(f"/apis/{STORES}/stores"))
    start = ["nsenter", f"--net={network.NAMESPACES / SWITCH}", sys.executable, "-m", "standin.operators", "stores"]
    machine.keep_running(f"{SWITCH}-stores", start, STATE / "stores.log")


def webhook_server(namespace: str, node: str) -> tuple[Object, Object]:
    """Its files and its pod's spec. The lab's image has no TLS, so the pod borrows the node's Python."""
    stem = AUTHORITY / f"policy-{namespace}"
    authority.certify(stem, "policy", signer=AUTHORITY / "tls/server-ca", hosts=[f"policy.{namespace}.svc"])
    files = {f"tls.{kind}": stem.with_suffix(f".{kind}").read_text() for kind in ("crt", "key")}
    files["serve.py"] = (LAB / "standin/webhook.py").read_text()
    pod, borrowed = server(node), ("usr", "lib", "lib64")
    pod["volumes"] = [{"name": x, "hostPath": {"path": f"/{x}", "type": "DirectoryOrCreate"}} for x in borrowed]
    pod["volumes"].append({"name": "policy", "secret": {"secretName": "policy"}})
    pod["containers"][0].update(
        command=["/usr/bin/python3", "-S", "/policy/serve.py", *map(str, (PORT, WEBHOOK_PORT, STOP_SECONDS))],
        volumeMounts=[{"name": x, "mountPath": f"/{x}", "readOnly": True} for x in (*borrowed, "policy")],
    )
    return _item("v1", "Secret", namespace, "policy", stringData=files), pod


def webhook(namespace: str, *, covers_itself: bool = False) -> Object:
    """It fails closed, and covers the creation of pods in the namespace."""
    trusted = base64.b64encode((AUTHORITY / "tls/server-ca.crt").read_bytes()).decode()
    others = [] if covers_itself else [{"key": "app", "operator": "NotIn", "values": ["policy"]}]
    hook = {
        "name": "policy.lab.invalid",
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "clientConfig": {
            "service": {"namespace": namespace, "name": "policy", "port": WEBHOOK_PORT},
            "caBundle": trusted,
        },
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "objectSelector": {"matchExpressions": others},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "failurePolicy": "Fail",
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    return {**kind, "metadata": {"name": f"policy-{namespace}"}, "webhooks": [hook]}


def service(namespace: str, name: str, node_port: int | None = None) -> Object:
    ports = [{"name": "http", "port": PORT, "nodePort": node_port}, {"name": "https", "port": WEBHOOK_PORT}]
    spec = {"type": "NodePort", "selector": {"app": name}, "ports": ports if name == "policy" else ports[:1]}
    return _item("v1", "Service", namespace, name, spec=spec)


def is_deployed() -> bool:
    return bool(kube.get(f"/api/v1/namespaces/{NAMESPACE}/services")["items"])


def failed_jobs() -> set[str]:
    jobs = kube.get(f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs")["items"]
    return {each["metadata"]["name"] for each in jobs if each["status"].get("failed")}


def _ready() -> int:
    return sum(map(kube.is_ready, kube.get(f"/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=app")["items"]))


def deploy() -> None:
    names = [node.name for node in nodes()]
    first, second, last_but_one, last = (names[index % len(names)] for index in (0, 1, -2, -1))
    start_operator()
    files, policy = webhook_server(NAMESPACE, second)
    kube.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}},
        files,
        deployment(NAMESPACE, "one", 1, server(last)),
        deployment(NAMESPACE, "pair", 2, server(first)),
        deployment(NAMESPACE, "policy", 1, policy),
        store(NAMESPACE, "store", 2, server(last_but_one), job=job(last, JOB_SECONDS)),
        *(service(NAMESPACE, name, port) for name, port in NODE_PORTS.items()),
    )
    until("the fragile applications", lambda: _ready() == 1 + 2 + 1 + 2, 180)
    kube.apply(webhook(NAMESPACE))
