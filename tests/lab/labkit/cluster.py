"""Brings the lab up and takes it down."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
from collections.abc import Collection, Mapping, Sequence
from functools import partial

import yaml

from . import (
    authority,
    bundles,
    cgroups,
    charts,
    kube,
    layouts,
    machine,
    network,
    operators,
    prerequisites,
    release,
    software,
)
from .places import (
    AUTHORITY,
    CHECKOUT,
    INVENTORY,
    MEMBERS,
    MOST_AGENTS,
    MOST_SERVERS,
    SSH_KEY,
    STATE,
    SWITCH,
    Node,
    nodes,
    program_of,
)
from .support import LabError, run, until

DEFAULT_RELEASE = "v1.32.3+rke2r1"


def _write_inventory(members: Sequence[Node]) -> None:
    settings = {
        "ansible_user": "root",
        "ansible_ssh_private_key_file": str(SSH_KEY),
        "ansible_ssh_common_args": " ".join(machine.SSH_OPTIONS),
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
            unit = (node.folder / "unit").read_text()
            until(f"{node.name}'s service", partial(machine.ssh, node, f"systemctl is-active {unit}"))
        until("the controller manager", lambda: kube.get("/api/v1/namespaces/default/serviceaccounts/default"))
    except LabError as error:
        hint = f"See `lab ssh NODE journalctl` and {STATE}/nodes/NODE/boot.log, then run `lab down`."
        raise LabError(f"{error}\n{hint}") from error


def _add_ons_are_up(program: str) -> bool:
    jobs = kube.get("/apis/batch/v1/namespaces/kube-system/jobs")["items"]
    pods = kube.get("/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app")["items"]
    complete = sum("completionTime" in job["status"] for job in jobs)
    wanted = (1, 2) if program == "k3s" else (len(charts.ENABLED), len(nodes()) + min(2, len(nodes())))
    return (complete, sum(map(kube.is_ready, pods))) == wanted


def _start_external_datastore() -> None:
    flags = [f"--listen-client-urls={layouts.EXTERNAL}", f"--advertise-client-urls={layouts.EXTERNAL}"]
    start = ["nsenter", f"--net={network.NAMESPACES / SWITCH}", str(software.etcd()), f"--data-dir={STATE}/datastore"]
    machine.keep_running(f"{SWITCH}-datastore", [*start, *flags], STATE / "datastore.log")


def up(
    servers: int = 3,
    agents: int = 2,
    version: str = DEFAULT_RELEASE,
    extras: Collection[str] = (),
    killall_faults: Collection[str] = (),
    datastore: str = "",
    layout: Mapping[str, Collection[str]] = {},
) -> None:
    if not (1 <= servers <= MOST_SERVERS and 0 <= agents <= MOST_AGENTS):
        raise LabError(f"The lab takes 1 to {MOST_SERVERS} servers and 0 to {MOST_AGENTS} agents.")
    members = [Node(f"server-{n + 1}") for n in range(servers)] + [Node(f"agent-{n + 1}") for n in range(agents)]
    can_use_sqlite = (program_of(version), servers) == ("k3s", 1)
    datastore = datastore or ("sqlite" if can_use_sqlite else "etcd")
    if datastore == "sqlite" and not can_use_sqlite:
        raise LabError("SQLite is for K3s with one server.")
    if strangers := set(layout) - {node.name for node in members}:
        raise LabError(f"There is no node {', '.join(sorted(strangers))} to give a layout.")
    if killall_faults and program_of(version) == "rke2" and bundles.upstream(version):
        raise LabError("Only the lab's own killall script has faults, and the lab has been given upstream's.")
    require_none_running()
    prerequisites.ensure()
    release.folder_of(version)
    down()
    STATE.mkdir(mode=0o700)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", SSH_KEY)
    authority.create(AUTHORITY)
    network.create(members)
    for node in members:
        layouts.write(node.folder / "layout", " ".join(layout.get(node.name, ())))
    setup = layouts.Setup(version, members[:servers], datastore, secrets.token_hex(24))
    MEMBERS.write_text(" ".join(node.name for node in setup.members))
    if datastore == "external":
        _start_external_datastore()
    for node in members:
        layouts.install(node, setup)
        layouts.write(node.folder / "upper/etc/killall-faults", " ".join(killall_faults))
        machine.power_on(node, software.node_root(layouts.manager_of(node)))
    _write_inventory(members)
    kube.write_kubeconfig()
    _wait_until_ready(members)
    operators.load_upstream_crds("helm-controller")
    if extras:
        operators.install(extras)
    until("the add-ons", partial(_add_ons_are_up, setup.program), 240)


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
    path = [os.environ.get("LAB_ANSIBLE", ""), str(CHECKOUT / ".venv/bin")]
    path += [str(software.kubectl().parent), os.environ.get("PATH", os.defpath)]
    return {
        "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / "playbooks/collections"),
        **({"ANSIBLE_LOG_PATH": os.environ["LAB_ANSIBLE_LOG"]} if "LAB_ANSIBLE_LOG" in os.environ else {}),
        **os.environ,
        "PATH": os.pathsep.join(filter(None, path)),
    }
