"""Starts each component once the one that it needs is ready: in RKE2 as a static pod, in K3s as part of the service."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from . import datastore, kine, supervisor
from .agent import API, launch
from .build import ETCD_IMAGE, FAULT, KUBERNETES_IMAGE, PROGRAM, RELEASE
from .config import Config
from .support import request, tls_client, until, write

COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


def start_etcd(config: Config) -> None:
    folder, tls = config.etcd, config.tls / "etcd"
    founders, joins = datastore.membership(config)
    flags = {
        "name": (folder / "name").read_text(),
        "data-dir": folder,
        "initial-cluster": ",".join(f"{name}=https://{address}:2380" for name, address in founders.items()),
        "initial-cluster-state": "existing" if joins else "new",
        "initial-advertise-peer-urls": f"https://{config.address}:2380",
        "listen-peer-urls": f"https://127.0.0.1:2380,https://{config.address}:2380",
        "advertise-client-urls": f"https://{config.address}:2379",
        "listen-client-urls": f"https://127.0.0.1:2379,https://{config.address}:2379",
        "listen-client-http-urls": "https://127.0.0.1:2382",
        "listen-metrics-urls": "http://127.0.0.1:2381",
        "heartbeat-interval": 500,
        "election-timeout": 5000,
        "cert-file": tls / "server-client.crt",
        "key-file": tls / "server-client.key",
        "trusted-ca-file": tls / "server-ca.crt",
        "client-cert-auth": "true",
        "peer-cert-file": tls / "peer-server-client.crt",
        "peer-key-file": tls / "peer-server-client.key",
        "peer-trusted-ca-file": tls / "peer-ca.crt",
        "peer-client-cert-auth": "true",
    }
    launch(config, "etcd", ETCD_IMAGE, flags, config.data / "server")
    if joins:
        datastore.await_promotion(config)
    until("etcd", lambda: request("http://127.0.0.1:2381/health?exclude=NOSPACE"))
    client = tls_client(tls / "server-ca.crt", tls / "client")
    gateway = "https://127.0.0.1:2382/v3/maintenance"
    for alarm in until("etcd's alarms", lambda: request(f"{gateway}/alarm", client, {})).get("alarms", []):
        with contextlib.suppress(OSError):
            request(f"{gateway}/alarm", client, {**alarm, "action": "DEACTIVATE"})


def _start_datastore(config: Config) -> str:
    """Return its address."""
    if config.has_etcd:
        start_etcd(config)
        return "https://127.0.0.1:2379"
    if config.values.get("disable-etcd"):
        return ",".join(f"https://{address}:2379" for address in supervisor.known("members"))
    return str(config.values.get("datastore-endpoint") or kine.start(config))


def _flags(config: Config, endpoint: str) -> dict[str, dict[str, Any]]:
    tls, cred = config.tls, config.data / "server/cred"
    files = {"etcd-cafile": "server-ca.crt", "etcd-certfile": "client.crt", "etcd-keyfile": "client.key"}
    etcd_tls = {flag: tls / "etcd" / name for flag, name in files.items()}
    # With SQLite there is no other server, so upstream holds no election.
    is_shared = config.has_etcd or any(map(config.values.get, ("datastore-endpoint", "disable-etcd")))
    election = {"leader-elect": json.dumps(is_shared)}
    return {
        "kube-apiserver": {
            "advertise-address": config.address,
            "allow-privileged": "true",
            "anonymous-auth": "false",
            "authorization-mode": "Node,RBAC",
            "enable-admission-plugins": "NodeRestriction",
            "client-ca-file": tls / "client-ca.crt",
            "tls-cert-file": tls / "serving-kube-apiserver.crt",
            "tls-private-key-file": tls / "serving-kube-apiserver.key",
            "etcd-servers": endpoint,
            **(etcd_tls if endpoint.startswith("https:") else {}),
            "kubelet-client-certificate": tls / "client-kube-apiserver.crt",
            "kubelet-client-key": tls / "client-kube-apiserver.key",
            "kubelet-preferred-address-types": "InternalIP",
            "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
            "service-account-key-file": tls / "service.key",
            "service-account-signing-key-file": tls / "service.key",
            "service-cluster-ip-range": "10.43.0.0/16",
        },
        "kube-controller-manager": {
            "kubeconfig": cred / "controller.kubeconfig",
            "bind-address": "127.0.0.1",
            "root-ca-file": tls / "server-ca.crt",
            "service-account-private-key-file": tls / "service.key",
            "use-service-account-credentials": "true",
            **election,
        },
        "kube-scheduler": {"kubeconfig": cred / "scheduler.kubeconfig", "bind-address": "127.0.0.1", **election},
    }


def runs(component: str, release: str = "") -> bool:
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            words = path.read_text(errors="replace").split("\0")
            if words[0] == component and (not release or f"--version={release}" in words):
                return True
    return False


def _release_to_run(config: Config) -> tuple[str, str]:
    record = config.agent / "etc/control-plane.json"
    if FAULT != "old-control-plane":
        write(record, json.dumps([RELEASE, KUBERNETES_IMAGE]))
    release, image = json.loads(record.read_text())
    return release, image


def start(config: Config) -> None:
    endpoint = _start_datastore(config)
    release, image = _release_to_run(config)
    client = tls_client(config.tls / "server-ca.crt", config.tls / "client-admin")
    roles, annotations = [], {}
    if config.has_apiserver:
        for component, flags in _flags(config, endpoint).items():
            launch(config, component, image, {"version": release, **flags}, config.data / "server")
            if component == "kube-apiserver":
                until("the apiserver", lambda: runs("kube-apiserver", release) and request(f"{API}/readyz", client))
        until("the static pods to be synced", lambda: all(runs(component, release) for component in COMPONENTS))
        roles += ["control-plane", *(["master"] if RELEASE < "v1.34" else [])]
    if config.has_etcd:
        roles.append("etcd")
        member = {"node-name": (config.etcd / "name").read_text(), "node-address": config.address}
        annotations = {f"etcd.{PROGRAM}.cattle.io/{key}": value for key, value in member.items()}
    metadata = {"labels": {f"node-role.kubernetes.io/{role}": "true" for role in roles}, "annotations": annotations}
    node = f"{API}/api/v1/nodes/{config.name}"
    until("the Node object", lambda: request(node, client, {"metadata": metadata}, "PATCH"))
