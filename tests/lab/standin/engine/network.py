"""The pods' network on this node: the CNI's configuration, forwarding, and kube-proxy."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from . import agent, pki
from .build import FAULT, KUBERNETES_IMAGE, RELEASE
from .config import Config
from .support import write

PODS = "10.42.0.0/16"


def prepare(config: Config) -> None:
    pods = f"10.42.{config.address.rpartition('.')[2]}.0/24"
    addresses = {"type": "host-local", "subnet": pods, "routes": [{"dst": "0.0.0.0/0"}]}
    plugin = {"type": "bridge", "bridge": "cni0", "isGateway": True, "hairpinMode": True, "ipam": addresses}
    network = {"cniVersion": "0.4.0", "name": "lab", "plugins": [plugin]}
    write(Path("/etc/cni/net.d/10-lab.conflist"), json.dumps(network))
    # Both belong to the node's network namespace. A kernel without br_netfilter lacks the second.
    for setting in (Path("/proc/sys/net/ipv4/ip_forward"), Path("/proc/sys/net/bridge/bridge-nf-call-iptables")):
        if setting.exists():
            setting.write_text("1")
    if FAULT == "pods-unreachable":
        # The comment makes it one of the rules that killall removes.
        rule = f"FORWARD -t mangle -i eth0 -d {PODS} -m comment --comment CNI-lab -j DROP"
        subprocess.run(["iptables", "-I", *rule.split()], check=True)


def start_kube_proxy(config: Config) -> None:
    kubeconfig = config.agent / "kube-proxy/kubeconfig"
    pki.write_kubeconfig(kubeconfig, config.agent / "server-ca.crt", config.agent / "client-kube-proxy")
    flags = {
        "version": RELEASE,
        "cluster-cidr": PODS,
        "conntrack-max-per-core": 0,
        "conntrack-tcp-timeout-close-wait": "0s",
        "conntrack-tcp-timeout-established": "0s",
        "healthz-bind-address": "127.0.0.1",
        "hostname-override": config.name,
        "kubeconfig": kubeconfig,
        "proxy-mode": "iptables",
        # Upstream needs neither. The lab may not lower a score, and its kernel may lack br_netfilter.
        "oom-score-adj": 0,
        "masquerade-all": json.dumps(not Path("/proc/sys/net/bridge").exists()),
    }
    if FAULT != "no-services":
        agent.launch(config, "kube-proxy", KUBERNETES_IMAGE, flags, kubeconfig.parent, privileged=True)
