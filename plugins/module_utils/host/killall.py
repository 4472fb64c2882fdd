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

from ..rules.findings import Failure, Finding, warning
from . import processes, system
from .installation import Installation

STOP_SECONDS, KILL_SECONDS, UNMOUNT_SECONDS, SCRIPT_SECONDS = 120, 60, 15, 120
POD_MOUNTS = ("/run/k3s/", "/var/lib/kubelet/pods/", "/run/netns/cni-")
DELETED_BY_SCRIPTS = ("/run/k3s", "/var/lib/kubelet/pods", "/var/lib/cni", "/var/log/pods", "/var/log/containers")
STATIC_PODS = "etcd kube-apiserver kube-controller-manager cloud-controller-manager kube-scheduler kube-proxy"
LINKS = (
    "cni0 flannel.1 flannel-v6.1 flannel-wg flannel-wg-v6 flannel.4096 flannel-v6.4096 kube-ipvs0 vxlan.calico "
    "vxlan-v6.calico cilium_vxlan cilium_net cilium_wg0 nodelocaldns"
)
CLUSTER_RULES = re.compile(r"KUBE-|CNI-|cali[-:]|CILIUM_|flannel")


def mount_points() -> list[str]:
    """From the kernel's table, newest first: `stat` on a mount whose server is gone never returns."""
    points = [line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]
    return [os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), each)) for each in points[::-1]]


def _pod_mounts() -> list[str]:
    prefixes = POD_MOUNTS + tuple(os.path.realpath(prefix) + "/" for prefix in POD_MOUNTS if prefix.endswith("/"))
    return sorted((point for point in mount_points() if point.startswith(prefixes)), key=len, reverse=True)


def _kill(installed: Installation, seconds: float) -> list[processes.Process]:
    """Return the survivors."""
    deadline = time.monotonic() + seconds
    while True:
        victims = processes.workload(installed.data)
        if not victims or time.monotonic() > deadline:
            return victims
        for victim in victims:
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim.pid, signal.SIGKILL)
        time.sleep(0.05)


def _unmount() -> list[Finding]:
    forced = []
    for point in _pod_mounts():
        plain = system.attempt(["umount", "--no-canonicalize", point], UNMOUNT_SECONDS)
        if plain is None and point in mount_points():
            system.attempt(["umount", "--no-canonicalize", "--force", "--lazy", point], UNMOUNT_SECONDS)
            forced.append(warning("unmount-forced", point, f"{point} did not unmount, so it was forced."))
        if point not in mount_points():
            # Neither call can take data with it: rmdir refuses a folder that holds any.
            with contextlib.suppress(OSError):
                (os.unlink if point.startswith("/run/netns/") else os.rmdir)(point)
    return forced


def _mounts_in_the_way(installed: Installation) -> list[str]:
    deleted = (*DELETED_BY_SCRIPTS, str(installed.data))
    roots = {*deleted, *map(os.path.realpath, deleted), *POD_MOUNTS}
    return [point for point in mount_points() if point.startswith(tuple(roots))]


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


def run(installed: Installation) -> list[Finding]:
    system.run(["systemctl", "stop", installed.unit], STOP_SECONDS)
    # A process that is stuck in a dead mount ends only once that mount is forced.
    _kill(installed, UNMOUNT_SECONDS)
    notes = _unmount()
    survivors = _kill(installed, KILL_SECONDS)
    if survivors:
        names = ", ".join(f"{each.name} ({each.pid})" for each in survivors[:5])
        remedy = "reboot the host, then run the same command again."
        raise Failure(Finding("killall-incomplete", names, f"These processes survive SIGKILL: {names}.", remedy))

    script = installed.program.with_name("rke2-killall.sh")
    cleared = False
    if script.exists() and not _mounts_in_the_way(installed):
        try:
            system.run([script], SCRIPT_SECONDS, RKE2_DATA_DIR=str(installed.data))
            cleared = True
        except Failure as failure:
            notes.append(warning("killall-script-failed", str(script), failure.findings[0].problem))
    if not cleared:
        _clear_network()
    # Older scripts keep these, and the new kubelet would start the old control plane from them.
    for pod in STATIC_PODS.split():
        (installed.data / f"agent/pod-manifests/{pod}.yaml").unlink(missing_ok=True)
    return notes
