"""Reads this host's state, live."""

from __future__ import annotations

import contextlib
import json
import os
import platform
import re
import socket
import sys
from dataclasses import replace
from pathlib import Path

from ..rules.config.host_settings import PINS
from ..rules.hosts import certificates, restart_jobs
from ..rules.hosts.hosts import Host
from ..rules.releases import artifacts
from . import addresses, etcd, journal, loopback, packages, probe, processes, system, worker
from .installation import Installation, version_of

COMPONENTS = {
    "kube-apiserver": "disable-apiserver",
    "kube-controller-manager": "disable-controller-manager",
    "kube-scheduler": "disable-scheduler",
}
CERTIFICATES = ("server/tls/*.crt", "server/tls/etcd/*.crt", "server/tls/kube-*/*.crt", "agent/*.crt")
# Only older releases write these on a server, and nothing renews or deletes them afterwards.
LEFT_OVER = (
    "client-kube-proxy.crt",
    "client-rke2-controller.crt",
    "client-k3s-controller.crt",
    "client-cloud-controller.crt",
)
_IMAGE_VERSION = re.compile(r"""image["']?: *["']?\S+?:(v\d+\.\d+\.\d+)""")


def ask_apiserver(installed: Installation, path: str) -> str:
    """This server's own: any other route may lead to another server."""
    folder, (address, port) = installed.data / "server/tls", installed.api
    tls = loopback.client_tls(folder / "server-ca.crt", folder / "client-admin")
    return loopback.request(port, path, tls, at=address)


def _served_version(installed: Installation) -> str:
    try:
        return re.split("[-+]", json.loads(ask_apiserver(installed, "/version"))["gitVersion"])[0]
    except (OSError, ValueError, KeyError):
        return ""


def _control_plane(installed: Installation, table: list[processes.Process]) -> dict[str, str]:
    if installed.distribution.is_one_program:
        return {} if installed.is_set("disable-apiserver") else {"kube-apiserver": _served_version(installed)}
    running = {each.name for each in table if each.in_pod}
    found = {}
    for component, switch in COMPONENTS.items():
        if installed.is_set(switch):
            continue
        image = _IMAGE_VERSION.search(system.text_of(installed.data / f"agent/pod-manifests/{component}.yaml"))
        if component not in running:
            found[component] = ""
        elif component == "kube-apiserver":
            found[component] = _served_version(installed)
        elif image:
            found[component] = image.group(1)
    return found


def default_address() -> str:
    """Connecting a datagram socket sends nothing; it only picks the default route's source address."""
    with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("192.0.2.1", 9))
        return str(probe.getsockname()[0])
    return ""


def own_addresses(installed: Installation) -> list[str]:
    found = [installed.settings.get(key, "").partition(",")[0] for key in ("node-external-ip", "node-ip")]
    return [address for address in (*found, default_address()) if re.fullmatch(r"[0-9a-fA-F.:]+", address)]


def _architecture(installed: Installation) -> str:
    """That of the installed binary: a Raspberry Pi may run a 32-bit system on a 64-bit kernel."""
    found = ""
    with contextlib.suppress(OSError), installed.program.open("rb") as program:
        found = artifacts.architecture_of(program.read(64))
    machine = platform.machine()
    return found if found in installed.distribution.programs else artifacts.ARCHITECTURES.get(machine, machine)


def certificate_files(installed: Installation) -> dict[str, str]:
    """The first certificate in each, by path."""
    paths = [path for pattern in CERTIFICATES for path in installed.data.glob(pattern)]
    paths = [path for path in paths if not (path.parent.name == "tls" and path.name in LEFT_OVER)]
    return {str(path): certificates.first(system.text_of(path)) for path in paths}


def archives(installed: Installation) -> list[Path]:
    return sorted(path for path in installed.images.rglob("*") if artifacts.image_set_of(path.name))


def read(installed: Installation) -> Host:
    unit, table, restart = system.unit(installed.unit), processes.scan(), journal.last_restart()
    on_disk, running = version_of(installed.program), ""
    live = Path(f"/proc/{unit['MainPID']}/exe")
    with contextlib.suppress(OSError):
        running = on_disk if os.path.samefile(live, installed.program) else version_of(live)
    is_server, keeps_pods = installed.role == "server", bool(restart and restart.keeps_pods)
    old = processes.outdated(installed, table)
    # Pods that were kept, as the user asked, keep the shims that they were started with.
    if restart and keeps_pods and restart.target == running:
        old = [each for each in old if not each.name.startswith(processes.SHIM)]
    crashes, up_seconds = system.crashes_and_uptime(unit)
    is_starting = unit["ActiveState"] == "activating" and not crashes
    return Host(
        node=installed.node_name,
        role=installed.role,
        machine_id=system.text_of(Path("/etc/machine-id")),
        architecture=_architecture(installed),
        addresses=own_addresses(installed) if is_server else [],
        on_disk=on_disk,
        running=running,
        service_state=unit["ActiveState"],
        old_processes=[f"{each.name} ({each.pid})" for each in old],
        control_plane=_control_plane(installed, table) if is_server else {},
        etcd=etcd.member(installed) if is_server else None,
        image_sets=sorted({artifacts.image_set_of(path.name) for path in archives(installed)}),
        pinned={key: installed.settings[key] for key in PINS if installed.settings.get(key)},
        last_restart=restart.attempt if restart else "",
        restart_unfinished=journal.is_unfinished(),
        staged=[folder.parent.name for folder in installed.store.glob("*/staged")],
        restart_target=restart.target if restart else "",
        restart_previous=restart.previous if restart else "",
        restart_state=restart.state if restart else "",
        restart_reverts=bool(restart and restart.puts_back),
        heartbeat=system.text_of(journal.HEARTBEAT),
        datastore=installed.datastore,
        rollback=journal.rollback(),
        flavor=installed.distribution.name,
        unit=installed.unit,
        keeps_pods=keeps_pods,
        round=restart.round if restart else "",
        restart_job=restart.job if restart else restart_jobs.UPGRADE,
        restart_had_expired=bool(restart and restart.had_expired),
        reboot_owed=bool(restart and restart.owes_reboot),
        rebooted=bool(restart and restart.has_rebooted),
        crashes=crashes,
        up_seconds=up_seconds,
        failed_proof=bool(restart and restart.failed_proof),
        hangs=is_starting and processes.predate_service(installed, table, int(unit["MainPID"])),
        self_revert=restart.self_revert.problem if restart and restart.self_revert else "",
    )


def describe(installed: Installation) -> Host:
    """With what only the controller needs, which is too slow to read on each look at a restart."""
    return replace(
        read(installed),
        packages=packages.installed(installed),
        authority=certificates.fingerprint(system.text_of(installed.data / "agent/server-ca.crt")),
        kubeconfig=installed.kubeconfig,
        api_address=installed.api[0],
        api_port=installed.api[1],
        python=sys.executable,
        reached_at_vip=addresses.reached_at_virtual(),
        pause_image=probe.pause_image(installed),
        restart_runs=worker.is_busy(),
    )
