"""The real programs that the lab runs, from Debian and conda-forge."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import Sequence
from pathlib import Path

from .places import LAB
from .support import cached, fingerprint, run

NODE_PACKAGES = (
    "systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,iptables,procps,curl,zstd,libseccomp2,bindfs,"
    "containernetworking-plugins,busybox-static,python3,libpython3.11,python3-yaml,python3-cryptography,tcc,libc6-dev"
)
# Debian cannot have both on one system.
MANAGERS = {"dnf": "rpm,dnf,dnf-plugins-core,createrepo-c", "zypper": "rpm,zypper"}
# These would change the machine itself, or have nothing to work on in a namespace.
MASKED_UNITS = (
    "systemd-binfmt.service",
    "systemd-sysctl.service",
    "systemd-modules-load.service",
    "systemd-timesyncd.service",
    "systemd-random-seed.service",
    "systemd-pstore.service",
    "console-getty.service",
    "getty@tty1.service",
    "getty-static.service",
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    "fstrim.timer",
    "e2scrub_all.timer",
    "proc-sys-fs-binfmt_misc.automount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
)
COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")


def node_root(manager: str = "") -> Path:
    """A Debian system with neither Kubernetes nor a container runtime: those come with a release."""
    packages = f"{NODE_PACKAGES},{MANAGERS[manager]}" if manager else NODE_PACKAGES

    def build(root: Path) -> None:
        run("mmdebstrap", "--quiet", "--variant=minbase", f"--include={packages}", "bookworm", root)
        for unit in MASKED_UNITS:
            (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
        (root / "etc/resolv.conf").write_text("")
        (root / "etc/machine-id").write_text("")
        (root / "etc/hosts").write_text("127.0.0.1 localhost\n")

    return cached(f"node-root-{manager}".rstrip("-"), fingerprint(packages, *MASKED_UNITS), build)


def launcher() -> Path:
    """The ELF program to which a release's Python code is appended."""
    source = LAB / "standin" / "launcher.c"

    def build(folder: Path) -> None:
        inside = node_root() / "tmp"
        shutil.copy(source, inside)
        library = "/usr/lib/x86_64-linux-gnu/libpython3.11.so.1.0"
        run("chroot", node_root(), "tcc", "-o", "/tmp/launcher", "/tmp/launcher.c", library)
        shutil.move(inside / "launcher", folder)
        (inside / "launcher.c").unlink()

    return cached("launcher", fingerprint(source), build) / "launcher"


def _from_debian(name: str, suite: str, packages: str, programs: Sequence[str]) -> Path:
    def build(folder: Path) -> None:
        tree = folder / "tree"
        run("mmdebstrap", "--quiet", "--variant=extract", f"--include={packages}", suite, tree)
        for program in programs:
            shutil.move(tree / program, folder)
        shutil.rmtree(tree)

    return cached(name, fingerprint(suite, packages, *programs), build)


def container_runtime() -> Path:
    programs = ("usr/bin/containerd", "usr/bin/containerd-shim-runc-v2", "usr/bin/ctr", "usr/sbin/runc")
    return _from_debian("containerd", "bookworm", "containerd,runc", programs)


def etcd() -> Path:
    # Bookworm has etcd 3.4, which cannot serve RKE2's port 2382.
    return _from_debian("etcd", "trixie", "etcd-server", ["usr/bin/etcd"]) / "etcd"


def etcdctl() -> Path:
    return _from_debian("etcdctl", "trixie", "etcd-client", ["usr/bin/etcdctl"]) / "etcdctl"


def haproxy() -> list[str]:
    """The command that runs it with its own libraries."""

    def build(tree: Path) -> None:
        run("mmdebstrap", "--quiet", "--variant=extract", "--include=haproxy", "bookworm", tree)

    tree = cached("haproxy", fingerprint("bookworm"), build)
    libraries = ":".join(str(tree / each) for each in ("lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu"))
    loader = next(tree.glob("**/x86_64-linux-gnu/ld-linux-x86-64.so.2"))
    return [str(loader), "--library-path", libraries, str(tree / "usr/sbin/haproxy")]


def _from_conda(package: str, version: str, programs: Sequence[str]) -> Path:
    async def fetch(folder: Path) -> None:
        import rattler  # noqa: PLC0415 (slow to import, and needed only on a cold cache)

        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [f"{package}={version}"], virtual_packages=machine)
        await rattler.install(records, folder / "tree/env", cache_dir=folder / "tree/packages", show_progress=False)

    def build(folder: Path) -> None:
        asyncio.run(fetch(folder))
        for program in programs:
            shutil.move(folder / "tree/env/bin" / program, folder)
        shutil.rmtree(folder / "tree")

    return cached(f"{package}-{version}", fingerprint(*programs), build)


def kubernetes(version: str) -> Path:
    return _from_conda("kubernetes-server", version, ("kubelet", *COMPONENTS))


def coredns() -> Path:
    return _from_conda("coredns", "1.8.4", ["coredns"]) / "coredns"


def prometheus() -> Path:
    return _from_conda("prometheus", "2.34.0", ["prometheus"]) / "prometheus"


def helm() -> Path:
    return _from_conda("kubernetes-helm", "3.17.3", ["helm"]) / "helm"


def kubectl() -> Path:
    return _from_conda("kubernetes-client", "1.33.4", ["kubectl"]) / "kubectl"
