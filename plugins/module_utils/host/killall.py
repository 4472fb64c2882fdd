"""Ends everything of the old release, and loses no data in doing so.

The release's own script has no time-outs and exits with 0 whatever happened, and older ones delete files behind
mounts that they failed to unmount. So the dangerous work is done here first, and the script runs only when no
mount is left in its way.
"""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from pathlib import Path
from typing import Any

from ..rules.findings import Failure, Finding, warning
from . import addresses, mounts, processes, system
from .installation import Installation

STOP_SECONDS, FIRST_KILL_SECONDS, KILL_SECONDS, SCRIPT_SECONDS = 120, 15, 60, 60
# Older scripts take the default data dir for the real one.
DELETED_BY_SCRIPTS = (
    "/run/k3s",
    "/var/lib/kubelet/pods",
    "/var/lib/cni",
    "/var/log/pods",
    "/var/log/containers",
)
# K3s's script forces these off and deletes them, although a CSI driver may still have a volume staged there.
STAGED_VOLUMES = "/var/lib/kubelet/plugins"
STATIC_PODS = "etcd kube-apiserver kube-controller-manager cloud-controller-manager kube-scheduler kube-proxy"
LINKS = (
    "cni0 flannel.1 flannel-v6.1 flannel-wg flannel-wg-v6 flannel.4096 flannel-v6.4096 kube-ipvs0 vxlan.calico "
    "vxlan-v6.calico cilium_host cilium_vxlan cilium_net cilium_wg0 nodelocaldns"
)
# No wider, or it would take an administrator's own rules that only mention the CNI.
CLUSTER_RULES = re.compile(r"KUBE-|CNI-|cali[-:]|CILIUM_|flannel|FLANNEL-")


def _kill(installed: Installation, seconds: float) -> list[processes.Process]:
    """Return the survivors."""
    deadline = time.monotonic() + seconds
    while True:
        victims = processes.workload(installed)
        if not victims or time.monotonic() > deadline:
            return victims
        for victim in victims:
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim.pid, signal.SIGKILL)
        time.sleep(0.05)


def _mounts_in_the_way(installed: Installation) -> list[str]:
    deleted = [*DELETED_BY_SCRIPTS, installed.distribution.data, str(installed.data)]
    deleted += [STAGED_VOLUMES] if installed.distribution.is_one_program else []
    roots = {*deleted, *map(os.path.realpath, deleted), *mounts.of_pods(installed.kubelet)}
    return [point for point in mounts.points() if point.startswith(tuple(roots))]


def _would_overreach(installed: Installation) -> bool:
    """K3s's script also stops every unit that is named like its own, and withdraws the host's Tailscale routes."""
    if not installed.distribution.is_one_program:
        return False
    others = {path.name for path in Path("/etc/systemd/system").glob("k3s*.service")} - {installed.unit}
    is_busy = any("@" not in name and system.unit(name)["ActiveState"] != "inactive" for name in others)
    return is_busy or bool(system.find_program("tailscale"))


def _clear_network() -> None:
    bridged = [path.name for path in Path("/sys/class/net/cni0/brif").glob("*")]
    for link in bridged + LINKS.split():
        if Path("/sys/class/net", link).exists():
            system.attempt(["ip", "link", "delete", link])
    for tables in ("iptables", "ip6tables"):
        rules = (system.attempt([f"{tables}-save"]) or "").splitlines(keepends=True)
        kept = [rule for rule in rules if not CLUSTER_RULES.search(rule)]
        if kept != rules:
            system.attempt([f"{tables}-restore"], stdin="".join(kept))


def stop_service(installed: Installation) -> None:
    system.run(["systemctl", "stop", installed.unit], STOP_SECONDS)


def run(installed: Installation) -> list[Finding]:
    stop_service(installed)
    notes = addresses.release()
    # A process that is stuck in a dead mount ends only once that mount is forced.
    stuck = _kill(installed, FIRST_KILL_SECONDS)
    notes += mounts.release(installed.kubelet, {each.pid for each in stuck})
    survivors = _kill(installed, KILL_SECONDS)
    if survivors:
        names = ", ".join(f"{each.name} ({each.pid})" for each in survivors[:5])
        remedy = "reboot the host, then run the same command again."
        raise Failure(Finding("killall-incomplete", names, f"These processes survive SIGKILL: {names}.", remedy))

    # First, as K3s's script removes only a part of Cilium's links and rules, and the rest can cut the host off.
    _clear_network()
    name = installed.distribution.name
    script = installed.program.with_name(f"{name}-killall.sh")
    if script.exists() and not _mounts_in_the_way(installed) and not _would_overreach(installed):
        try:
            told: dict[str, Any] = {f"{name.upper()}_DATA_DIR": str(installed.data)}
            system.run([script], SCRIPT_SECONDS, **told)
        except Failure as failure:
            notes.append(warning("killall-script-failed", str(script), failure.findings[0].problem))
    # Older scripts keep these, and the new kubelet would start the old control plane from them.
    for pod in [] if installed.distribution.is_one_program else STATIC_PODS.split():
        (installed.data / f"agent/pod-manifests/{pod}.yaml").unlink(missing_ok=True)
    return notes
