"""Starts containerd and the kubelet."""

from __future__ import annotations

import hashlib
import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import images, payload, pki
from .build import FAULT, IS_K3S, PAUSE_IMAGE, PROGRAM, RELEASE
from .config import Config
from .support import fatal, log, request, tls_client, until, write

API = "https://127.0.0.1:6443"
# runc and the kubelet must agree, and under cgroup v2 systemd would undo what they write behind its back.
SYSTEMD_CGROUPS = Path("/sys/fs/cgroup/cgroup.controllers").exists()


def supervise(programs: Path, command: list[str], log_file: Path) -> None:
    """In K3s these are parts of the one process, so they end with it. RKE2 starts its kubelet again and again."""
    command, name = ["setpriv", "--pdeathsig=KILL", *command] if IS_K3S else command, command[0]
    # With NOTIFY_SOCKET, containerd would signal READY on the unit's behalf.
    environment = {key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"}
    environment["PATH"] = f"{programs}:{environment['PATH']}"
    log_file.parent.mkdir(parents=True, exist_ok=True)

    def start() -> subprocess.Popen[bytes]:
        with log_file.open("ab") as output:
            return subprocess.Popen(command, env=environment, stdout=output, stderr=output)

    def watch(child: subprocess.Popen[bytes]) -> None:
        while name == "kubelet" and not IS_K3S:
            log(f"Kubelet exited: exit status {child.wait()}", "error")
            time.sleep(5)
            child = start()
        status = child.wait()
        fatal(f"{name} exited: exit status {status}: {log_file.read_text(errors='replace')[-300:]}")

    threading.Thread(target=watch, args=[start()], daemon=True).start()


def _file_hash(folder: Path) -> str:
    """With this in its manifest, a static pod is replaced when its certificates have changed."""
    files = sorted([*folder.glob("tls/**/*.crt"), *folder.glob("kubeconfig")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def launch(
    config: Config, name: str, image: str, flags: Mapping[str, Any], folder: Path, *, privileged: bool = False
) -> None:
    """Run a Kubernetes component that reads this folder: in RKE2 as a static pod, in K3s as part of the service."""
    arguments = [f"--{key}={value}" for key, value in flags.items()]
    arguments += config.arguments(name) if name != "etcd" else []
    if IS_K3S:
        supervise(payload.programs(), [name, *arguments], config.agent / f"logs/{name}.log")
        return
    container = {
        "name": name,
        "image": image,
        "command": [name],
        "args": arguments,
        "env": [{"name": "FILE_HASH", "value": _file_hash(folder)}],
        "securityContext": {"privileged": privileged},
        "volumeMounts": [{"name": "files", "mountPath": str(folder)}],
    }
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "kube-system", "labels": {"component": name, "tier": "control-plane"}},
        "spec": {
            "hostNetwork": True,
            "priorityClassName": "system-cluster-critical",
            "containers": [container],
            "volumes": [{"name": "files", "hostPath": {"path": str(folder)}}],
        },
    }
    write(config.agent / "pod-manifests" / f"{name}.yaml", json.dumps(pod))


def _containerd_answers() -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.connect(images.SOCKET)
    return True


def start_containerd(config: Config, programs: Path) -> None:
    plugins = programs.with_name("cni") if FAULT == "pods-cannot-start" else "/usr/lib/cni"
    hosts = config.agent / "etc/containerd/certs.d"
    if config.mirror:
        write(hosts / "docker.io/hosts.toml", f'[host."{config.mirror}"]\ncapabilities = ["pull", "resolve"]\n')
    settings = config.agent / "etc/containerd/config.toml"
    write(
        settings,
        f"""version = 2
root = "{config.agent}/containerd"
state = "/run/k3s/containerd"
[grpc]
address = "{images.SOCKET}"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "{hosts}"
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{plugins}"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{ SystemdCgroup = {json.dumps(SYSTEMD_CGROUPS)} }}
""",
    )
    supervise(programs, ["containerd", "-c", str(settings)], config.agent / "containerd/containerd.log")
    until("containerd", _containerd_answers)


def start_kubelet(config: Config, programs: Path, credentials: dict[str, Any]) -> None:
    agent = config.agent
    for stem, pair in credentials.items():
        pki.save(agent / stem, pair)
    pki.write_kubeconfig(agent / "kubelet.kubeconfig", agent / "server-ca.crt", agent / "client-kubelet")
    (agent / "pod-manifests").mkdir(exist_ok=True)
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{images.SOCKET}",
        "staticPodPath": str(agent / "pod-manifests"),
        "tlsCertFile": str(agent / "serving-kubelet.crt"),
        "tlsPrivateKeyFile": str(agent / "serving-kubelet.key"),
        "authentication": {"x509": {"clientCAFile": str(agent / "client-ca.crt")}},
        "clusterDNS": ["10.43.0.10"],
        "clusterDomain": "cluster.local",
        "cgroupDriver": "systemd" if SYSTEMD_CGROUPS else "cgroupfs",
        # The rest lets a kubelet run in a namespace, on a disk and a kernel that it shares.
        "featureGates": {"KubeletInUserNamespace": True},
        "failSwapOn": False,
        "resolvConf": "",
        "makeIPTablesUtilChains": False,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    }
    write(agent / "etc/kubelet.json", json.dumps(settings))
    command = [
        "kubelet",
        f"--version={RELEASE}",
        f"--config={agent}/etc/kubelet.json",
        f"--kubeconfig={agent}/kubelet.kubeconfig",
        f"--hostname-override={config.name}",
        f"--node-ip={config.address}",
        f"--node-labels=node.kubernetes.io/instance-type={PROGRAM}",
        *(f"--register-with-taints={taint}" for taint in config.values.get("node-taint", ())),
        *config.arguments("kubelet"),
    ]
    supervise(programs, command, agent / "logs/kubelet.log")


def annotate_node(config: Config) -> None:
    arguments = [config.role]
    for key, value in config.values.items():
        arguments += [f"--{key}", "********" if "token" in key else str(value)]
    annotations = {
        f"{PROGRAM}.io/hostname": config.name,
        f"{PROGRAM}.io/internal-ip": config.address,
        f"{PROGRAM}.io/node-args": json.dumps(arguments),
    }
    client = tls_client(config.agent / "server-ca.crt", config.agent / "client-kubelet")
    patch = {"metadata": {"annotations": annotations}}
    until("the Node object", lambda: request(f"{API}/api/v1/nodes/{config.name}", client, patch, "PATCH"))
