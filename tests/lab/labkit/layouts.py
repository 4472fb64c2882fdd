"""Leaves on a node's disk what an air-gapped install leaves, in each of the layouts that people have."""

from __future__ import annotations

import json
import secrets
import shutil
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from . import packages, release, software
from .places import AUTHORITY, LAB, SSH_KEY, SWITCH_ADDRESS, Node, program_of
from .support import run

LAYOUTS = {
    "opt": "under /opt, with /usr/local read-only",
    "data-dir": "with a custom data dir",
    "drop-ins": "configured by drop-ins alone: one with a BOM and CRLF, one in JSON",
    "node-id": "with node-name and with-node-id",
    "etcd-only": "a server without a control plane",
    "control-plane-only": "a server without etcd",
    "cni-archives": "RKE2 with the core and the canal archive",
    "dnf": "RKE2 from RPMs, on a host with dnf",
    "zypper": "RKE2 from RPMs, on a host with zypper",
    "named": "K3s as the service k3s-edge",
}
DATASTORES = ("etcd", "sqlite", "external")
EXTERNAL = f"http://{SWITCH_ADDRESS}:2379"
CUSTOM_DATA = "/var/lib/rancher/elsewhere"


@dataclass(frozen=True)
class Setup:
    version: str
    servers: Sequence[Node]
    datastore: str
    token: str

    @property
    def program(self) -> str:
        return program_of(self.version)

    @property
    def members(self) -> list[Node]:
        return [node for node in self.servers if self.datastore == "etcd" and "control-plane-only" not in node.layout]


def manager_of(node: Node) -> str:
    return next((name for name in software.MANAGERS if name in node.layout), "")


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def _settings(node: Node, setup: Setup) -> dict[str, object]:
    first, is_k3s = setup.servers[0], setup.program == "k3s"
    settings: dict[str, object] = {"token": setup.token}
    if node.role == "server" and setup.datastore == "external":
        settings["datastore-endpoint"] = EXTERNAL
    elif node != first:
        settings["server"] = f"https://{first.address}:{6443 if is_k3s else 9345}"
    elif setup.datastore == "etcd" and is_k3s:
        settings["cluster-init"] = True
    changes: dict[str, dict[str, object]] = {
        "data-dir": {"data-dir": CUSTOM_DATA},
        "node-id": {"node-name": f"Rack-{node.number}", "with-node-id": True},
        "etcd-only": {
            **dict.fromkeys(("disable-apiserver", "disable-controller-manager", "disable-scheduler"), True),
            "node-taint": ["node-role.kubernetes.io/etcd:NoExecute"],
        },
        "control-plane-only": {"disable-etcd": True},
    }
    return settings | {key: value for name in node.layout for key, value in changes.get(name, {}).items()}


def _configure(node: Node, setup: Setup, settings: dict[str, object]) -> None:
    main = node.folder / f"upper/etc/rancher/{setup.program}/config.yaml"
    if "drop-ins" in node.layout:
        outdated = "\ufeff# The next file overrides this.\r\nnode-name: 'wrong'  # so it does\r\n"
        write(Path(f"{main}.d/10-site.yaml"), outdated)
        write(Path(f"{main}.d/50-node.yml"), json.dumps({"node-name": node.name, **settings}, indent=2), 0o600)
    else:
        write(main, yaml.safe_dump(settings), 0o600)


def _install_k3s(node: Node, setup: Setup, settings: dict[str, object]) -> str:
    """As its installer does: the token and the server go to the unit's env file, and the rest to its ExecStart."""
    disk, folder = node.folder / "upper", "/opt/bin" if "opt" in node.layout else "/usr/local/bin"
    unit = "k3s-edge.service" if "named" in node.layout else f"k3s-{node.role}.service".replace("-server", "")
    write(disk / folder[1:] / "k3s-killall.sh", (LAB / "bundle/k3s-killall.sh").read_text(), 0o755)
    Path(shutil.copy(release.folder_of(setup.version) / "k3s", disk / folder[1:])).chmod(0o755)
    if "drop-ins" in node.layout:
        _configure(node, setup, settings)
        settings = {}
    variables = {name: settings.pop(key, "") for name, key in (("K3S_TOKEN", "token"), ("K3S_URL", "server"))}
    lines = (f"{name}='{value}'\n" for name, value in variables.items() if value)
    write(disk / f"etc/systemd/system/{unit}.env", "".join(lines), 0o600)
    words = [word for key, value in settings.items() for word in (f"--{key}", value) if word is not True]
    flags = "".join(f"\t'{word}' \\\n" for word in words)
    text = (LAB / "bundle/k3s.service.in").read_text()
    text = text.format(unit=unit, program=f"{folder}/k3s", role=node.role, flags=flags)
    write(disk / f"etc/systemd/system/{unit}", text)
    return f"/etc/systemd/system/{unit}"


def _install_rpms(node: Node, setup: Setup) -> str:
    disk, root = node.folder / "upper", software.node_root(manager_of(node))
    # Debian's rpm would keep its database in root's home.
    write(disk / "etc/rpm/macros.lab", "%_dbpath /var/lib/rpm\n")
    (disk / "srv/rpms").mkdir(parents=True)
    for name in ("common", "selinux", node.role):
        shutil.copy(next(packages.repository(setup.version).glob(f"rke2-{name}-*.rpm")), disk / "srv/rpms")
    write(disk / "etc/dnf/vars/releasever", "9\n")
    # Only Debian ships this plugin with the others, and with it no dnf command works until a key is imported.
    write(disk / "etc/dnf/plugins/local.conf", "[main]\nenabled = false\n")
    steps = "rpm --install /srv/rpms/*; rm -r /srv/rpms"
    for name in ("work", "root"):
        (node.folder / name).mkdir(exist_ok=True)
    mount = f"cd {node.folder}; mount -t overlay -o lowerdir={root},upperdir=upper,workdir=work overlay root"
    run("unshare", "--mount", "sh", "-ec", f"{mount}; chroot root sh -ec '{steps}'")
    return f"/usr/lib/systemd/system/rke2-{node.role}.service"


def _install_tarball(node: Node, setup: Setup) -> str:
    disk, prefix = node.folder / "upper", "/opt/rke2" if "opt" in node.layout else "/usr/local"
    with tarfile.open(release.folder_of(setup.version) / release.TARBALL) as tarball:
        tarball.extractall(disk / prefix[1:], filter="data")
    if "opt" not in node.layout:
        return f"/usr/local/lib/systemd/system/rke2-{node.role}.service"
    for unit in (disk / "opt/rke2/lib/systemd/system").glob("*.service"):
        write(disk / "etc/systemd/system" / unit.name, unit.read_text().replace("/usr/local", prefix))
        unit.unlink()
    return f"/etc/systemd/system/rke2-{node.role}.service"


def _fill_data_dir(node: Node, setup: Setup) -> None:
    data = node.folder / "rancher" / (Path(CUSTOM_DATA).name if "data-dir" in node.layout else setup.program)
    names = release.IMAGE_SETS if "cni-archives" in node.layout else [release.IMAGES]
    (data / "agent/images").mkdir(parents=True)
    for name in [release.K3S_IMAGES] if setup.program == "k3s" else names:
        shutil.copy(release.folder_of(setup.version) / name, data / "agent/images")
    shutil.copy(release.workload_archive(), data / "agent/images")
    if node.role == "server":
        shutil.copytree(AUTHORITY / "tls", data / "server/tls")
    if node in setup.members:
        # Founding all members at once is much quicker than joining them one by one.
        founders = {f"{member.name}-{setup.token[:8]}": member.address for member in setup.members}
        write(data / "server/db/etcd/name", f"{node.name}-{setup.token[:8]}")
        write(data / "server/db/etcd/founders.json", json.dumps(founders))


def install(node: Node, setup: Setup) -> None:
    disk, settings = node.folder / "upper", _settings(node, setup)
    write(disk / "etc/hostname", f"{node.name}\n")
    write(disk / "etc/machine-id", f"{secrets.token_hex(16)}\n")
    write(disk / "etc/rancher/node/id", f"{secrets.token_hex(4)}\n")
    write(disk / "root/.ssh/authorized_keys", SSH_KEY.with_suffix(".pub").read_text(), 0o600)
    if setup.program == "k3s":
        unit = _install_k3s(node, setup, settings)
    else:
        unit = (_install_rpms if manager_of(node) else _install_tarball)(node, setup)
        _configure(node, setup, settings)
    wanted = disk / "etc/systemd/system/multi-user.target.wants" / Path(unit).name
    wanted.parent.mkdir(parents=True, exist_ok=True)
    wanted.symlink_to(unit)
    (node.folder / "unit").write_text(wanted.name)
    if "opt" in node.layout:
        write(disk / "etc/fstab", "/usr/local /usr/local none bind,ro\n")
    _fill_data_dir(node, setup)
    if node.role == "server":
        apiservers = [server.address for server in setup.servers if "etcd-only" not in server.layout]
        known = {"apiservers": apiservers, "members": [member.address for member in setup.members]}
        write(disk / "etc/lab-servers.json", json.dumps(known))
        (disk / "usr/local/lib/lab").mkdir(parents=True)
        shutil.copy(software.etcdctl(), disk / "usr/local/lib/lab")
