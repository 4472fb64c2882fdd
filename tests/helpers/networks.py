"""Breaks the pods' network on a lab node, and finds what a proof has left."""

import contextlib
import json

from labkit import kube, processes
from labkit.support import until

from . import lab

PODS = "10.42.0.0/16"
KUBE_PROXY = "/var/lib/rancher/rke2/agent/pod-manifests/kube-proxy.yaml"
BLACKHOLE = f"iif eth0 to {PODS} blackhole"


def _filter(rule):
    return f"iptables -I FORWARD {rule}", f"iptables -D FORWARD {rule}"


# The command that makes each fault, and the one that ends it.
FAULTS = {
    "cut off": (f"ip rule add {BLACKHOLE}", f"ip rule del {BLACKHOLE}"),
    "no way in": _filter(f"-t mangle -i eth0 -d {PODS} -m conntrack --ctstate NEW -j DROP"),
    "refused": _filter(f"-s {PODS} -d {PODS} -p tcp -j REJECT --reject-with tcp-reset"),
    "no plugin": ("mv /usr/lib/cni/bridge /root", "mv /root/bridge /usr/lib/cni"),
    "no rules": (
        f"mv {KUBE_PROXY} /root; while pidof -q kube-proxy; do sleep 0.1; done; iptables -t nat -F KUBE-SERVICES",
        f"mv /root/kube-proxy.yaml {KUBE_PROXY}; until iptables -t nat -S KUBE-SERVICES | grep -q 10.43.0.10; "
        "do sleep 0.1; done",
    ),
}


@contextlib.contextmanager
def broken(name, fault):
    make, end = FAULTS[fault]
    lab.ssh(name, make)
    try:
        yield
    finally:
        lab.ssh(name, end)


def probes():
    """Their pods and their Job."""
    return kube.kubectl("get", "pods,jobs", "--all-namespaces", "--selector=evenkeel.cluster/probe", "-o=name").split()


def await_no_helpers():
    """A process on the peer's host takes the probe's call, and ends with its pod."""
    until("our processes to end", lambda: not any("AnsiballZ" in " ".join(each.words) for each in processes.scan()), 20)


def baseline():
    return json.loads(kube.get("/api/v1/namespaces/kube-system/configmaps/evenkeel-baseline")["data"]["baseline.json"])


def scale_dns(replicas):
    kube.kubectl("scale", "deployment/rke2-coredns", "-n=kube-system", f"--replicas={replicas}")
    path = "/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3Dkube-dns"
    until("DNS to be scaled", lambda: list(map(kube.is_ready, kube.get(path)["items"])) == [True] * replicas)
