"""Brings the lab up and takes it down."""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import shutil
import tarfile
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import yaml

from . import authority, cgroups, charts, kube, machine, network, operators, prerequisites, release, software
from .places import AUTHORITY, CHECKOUT, INVENTORY, MOST_AGENTS, MOST_SERVERS, SSH_KEY, STATE, Node, nodes
from .support import LabError, run, until

DEFAULT_RELEASE = "v1.32.3+rke2r1"


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def _install(node: Node, files: Path, servers: Sequence[Node], token: str) -> None:
    """Leave on the node's disk what an air-gapped tarball install leaves."""
    disk, data = node.folder / "upper", node.folder / "rancher" / "rke2"
    _write(disk / "etc/hostname", f"{node.name}\n")
    _write(disk / "etc/machine-id", f"{secrets.token_hex(16)}\n")
    _write(disk / "root/.ssh/authorized_keys", SSH_KEY.with_suffix(".pub").read_text(), 0o600)
    with tarfile.open(files / release.TARBALL) as tarball:
        tarball.extractall(disk / "usr/local", filter="data")
    wanted = disk / f"etc/systemd/system/multi-user.target.wants/rke2-{node.role}.service"
    wanted.parent.mkdir(parents=True)
    wanted.symlink_to(f"/usr/local/lib/systemd/system/{wanted.name}")

    config = (
        {"token": token} if node == servers[0] else {"token": token, "server": f"https://{servers[0].address}:9345"}
    )
    _write(disk / "etc/rancher/rke2/config.yaml", yaml.safe_dump(config), 0o600)
    (data / "agent/images").mkdir(parents=True)
    for archive in (files / release.IMAGES, release.workload_archive()):
        shutil.copy(archive, data / "agent/images")
    if node.role == "server":
        shutil.copytree(AUTHORITY / "tls", data / "server/tls")
        # Founding all members at once is much quicker than joining them one by one.
        members = {f"{server.name}-{token[:8]}": server.address for server in servers}
        _write(data / "server/db/etcd/name", f"{node.name}-{token[:8]}")
        _write(data / "server/db/etcd/founders.json", json.dumps(members))
        _write(disk / "etc/lab-servers.json", json.dumps(list(members.values())))
        (disk / "usr/local/lib/lab").mkdir()
        shutil.copy(software.etcdctl(), disk / "usr/local/lib/lab")


def _write_inventory(members: Sequence[Node]) -> None:
    settings = {
        "ansible_user": "root",
        "ansible_ssh_private_key_file": str(SSH_KEY),
        "ansible_ssh_common_args": " ".join(machine.SSH_OPTIONS),
        # Ansible's default, less the -C that would compress the image archives a second time.
        "ansible_ssh_args": "-o ControlMaster=auto -o ControlPersist=60s",
        "ansible_control_path_dir": str(STATE / "ssh"),
        "ansible_python_interpreter": "/usr/bin/python3",
    }
    groups = {
        f"{role}s": {"hosts": {node.name: {"ansible_host": node.address} for node in members if node.role == role}}
        for role in ("server", "agent")
    }
    INVENTORY.write_text(yaml.safe_dump({"all": {"vars": settings, "children": groups}}, sort_keys=False))


def _wait_until_ready(members: Sequence[Node]) -> None:
    def ready() -> bool:
        return sum(map(kube.is_ready, kube.get("/api/v1/nodes")["items"])) == len(members)

    try:
        until("every node to be Ready", ready, 300)
        for node in members:
            until(f"{node.name}'s service", partial(machine.ssh, node, f"systemctl is-active rke2-{node.role}"))
        until("the controller manager", lambda: kube.get("/api/v1/namespaces/default/serviceaccounts/default"))
    except LabError as error:
        hint = f"See `lab ssh NODE journalctl` and {STATE}/nodes/NODE/boot.log, then run `lab down`."
        raise LabError(f"{error}\n{hint}") from error


def _add_ons_are_up() -> bool:
    jobs = kube.get("/apis/batch/v1/namespaces/kube-system/jobs")["items"]
    pods = kube.get("/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app")["items"]
    complete = sum("completionTime" in job["status"] for job in jobs)
    return complete == len(charts.ENABLED) and sum(map(kube.is_ready, pods)) == len(nodes()) + 1


def up(
    servers: int = 3,
    agents: int = 2,
    version: str = DEFAULT_RELEASE,
    extras: Collection[str] = (),
    killall_faults: Collection[str] = (),
) -> None:
    if not (1 <= servers <= MOST_SERVERS and 0 <= agents <= MOST_AGENTS):
        raise LabError(f"The lab takes 1 to {MOST_SERVERS} servers and 0 to {MOST_AGENTS} agents.")
    require_none_running()
    prerequisites.ensure()
    files = release.folder_of(version)
    down()
    members = [Node(f"server-{n + 1}") for n in range(servers)] + [Node(f"agent-{n + 1}") for n in range(agents)]
    STATE.mkdir(mode=0o700)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", SSH_KEY)
    authority.create(AUTHORITY)
    token = secrets.token_hex(24)
    network.create(members)
    for node in members:
        _install(node, files, members[:servers], token)
        _write(node.folder / "upper/etc/killall-faults", " ".join(killall_faults))
        machine.power_on(node)
    _write_inventory(members)
    kube.write_kubeconfig()
    _wait_until_ready(members)
    operators.load_upstream_crds("helm-controller")
    if extras:
        operators.install(extras)
    until("the add-ons", _add_ons_are_up, 240)


def down() -> None:
    prerequisites.require_root()
    # Ansible's SSH masters would otherwise linger in the switch's namespace.
    for socket in STATE.glob("ssh/*"):
        with contextlib.suppress(LabError):
            run("ssh", "-O", "exit", "-S", socket, "lab")
    cgroups.remove()
    network.remove()
    if STATE.exists():
        shutil.rmtree(STATE)


def require_none_running() -> None:
    prerequisites.require_root()
    if cgroups.existing():
        raise LabError("A lab is already running. End it with `lab down`.")


def require_running() -> None:
    prerequisites.require_root()
    if not nodes():
        raise LabError("The lab is not running. Start it with `lab up`.")


def environment() -> dict[str, str]:
    """The caller's environment, with Ansible, kubectl and this collection at hand."""
    path = [str(CHECKOUT / ".venv/bin"), str(software.kubectl().parent), os.environ.get("PATH", os.defpath)]
    return {
        "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / "playbooks/collections"),
        **os.environ,
        "PATH": os.pathsep.join(path),
    }
