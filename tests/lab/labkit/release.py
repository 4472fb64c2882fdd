"""Builds a release of the stand-in for RKE2 or K3s, under upstream's file names."""

from __future__ import annotations

import hashlib
import io
import json
import os
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import bundles, charts, oci, software
from .places import LAB, WORKLOAD_IMAGE, program_of
from .support import LabError, cached, fingerprint

KUBERNETES_VERSIONS = ("1.30.3", "1.31.4", "1.32.2", "1.32.3", "1.33.4", "1.34.3")
RELEASES = tuple(f"v{version}+{end}" for end in ("rke2r1", "k3s1") for version in KUBERNETES_VERSIONS)
FAULTS = {
    "exits-at-start": "the service rewrites its own files, and exits before its datastore starts",
    "fails-in-migration": "the service writes to its datastore, and then exits",
    "starts-slowly": "the start takes 80 s longer, and logs its progress",
    "never-ready": "the service runs but never signals READY",
    "fails-once": "the first start on each node fails and the second works",
    "old-control-plane": "the kubelet is new, but the static pods keep the previous release's image",
    "stale-sandbox": "a server never signals READY if the etcd pod of an earlier start still runs",
    "pods-cannot-start": "containerd finds no CNI plugin, so no pod gets a sandbox",
    "pods-unreachable": "packets from other nodes to this node's pods are dropped",
    "no-services": "kube-proxy is not started",
}
KILLALL_FAULTS = ("deletes-behind-mounts", "unmounts-data-dir", "ignores-data-dir", "keeps-manifests", "hangs")
TARBALL = "rke2.linux-amd64.tar.gz"
IMAGES = "rke2-images.linux-amd64.tar.zst"
IMAGE_LIST = "rke2-images-all.linux-amd64.txt"
IMAGE_SETS = ("rke2-images-core.linux-amd64.tar.zst", "rke2-images-canal.linux-amd64.tar.zst")
K3S_IMAGES = "k3s-airgap-images-amd64.tar.zst"
CHECKSUMS = "sha256sum-amd64.txt"

IDLE = ("sh", "-c", "trap exit TERM; while :; do sleep 3600 & wait; done")
APPLETS = ("sh", "sleep", "echo", "cat", "ls", "mkdir", "rm", "touch", "test", "true", "false", "httpd", "wget")


def _base_layer() -> oci.Layer:
    root = software.node_root()
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return oci.layer(
        "base",
        {
            "bin/busybox": root / "usr/bin/busybox",
            "lib/x86_64-linux-gnu/libc.so.6": libraries / "libc.so.6",
            "lib64/ld-linux-x86-64.so.2": libraries / "ld-linux-x86-64.so.2",
            **{f"bin/{applet}": "busybox" for applet in APPLETS},
        },
    )


def _iptables_layer() -> oci.Layer:
    root, folder = software.node_root(), "usr/lib/x86_64-linux-gnu"
    libraries = ("libxtables.so.12", "libmnl.so.0", "libnftnl.so.11", "libm.so.6")
    commands = [f"bin/{name}{end}" for name in ("iptables", "ip6tables") for end in ("", "-save", "-restore")]
    return oci.layer(
        "iptables",
        {
            "bin/xtables-nft-multi": root / "usr/sbin/xtables-nft-multi",
            **dict.fromkeys(commands, "xtables-nft-multi"),
            **{f"{folder}/{name}": root / folder / name for name in libraries},
            **{f"{folder}/xtables/{path.name}": path for path in sorted((root / folder / "xtables").iterdir())},
        },
    )


def workload_archive() -> Path:
    image = oci.Image(WORKLOAD_IMAGE, [_base_layer()], IDLE)
    folder = cached(
        "workload-image", fingerprint(repr(image)), lambda to: oci.write_archive(to / "lab.tar.zst", [image])
    )
    return folder / "lab.tar.zst"


def _kubernetes(release: str) -> str:
    return release[1:].partition("+")[0]


def _programs(version: str) -> tuple[list[oci.Layer], oci.Layer, oci.Layer]:
    """The layers of what every node runs, of the control plane with kube-proxy, and of etcd."""
    programs = software.kubernetes(version)
    runtime = {f"bin/{path.name}": path for path in sorted(software.container_runtime().iterdir())}
    runtime_layers = [
        oci.layer("runtime", {**runtime, "bin/kubectl": software.kubectl()}),
        oci.layer("crictl", {"bin/crictl": LAB / "bundle/crictl"}),
        oci.layer(f"kubelet-{version}", {"bin/kubelet": programs / "kubelet"}),
    ]
    control_plane = oci.layer(f"control-plane-{version}", {f"bin/{n}": programs / n for n in software.COMPONENTS})
    return runtime_layers, control_plane, oci.layer("etcd", {"bin/etcd": software.etcd()})


def images_of(release: str) -> list[oci.Image]:
    version, tag, base = _kubernetes(release), release.replace("+", "-"), _base_layer()
    helm = oci.layer("helm", {"bin/helm": software.helm(), "bin/entry": LAB / "bundle/helm-entry"})
    common = [
        oci.Image("docker.io/rancher/klipper-helm:v0.9.5-build20250101", [base, helm], ["entry"]),
        oci.Image("docker.io/rancher/mirrored-pause:3.6", [base], IDLE),
    ]
    coredns = [base, oci.layer("coredns", {"bin/coredns": software.coredns()})]
    if program_of(release) == "k3s":
        return [
            oci.Image(f"docker.io/rancher/mirrored-coredns-coredns:{version}", coredns),
            oci.Image(f"docker.io/rancher/mirrored-library-traefik:3.{version[2:]}", [base], IDLE),
            *common,
        ]
    runtime, control_plane, etcd = _programs(version)
    return [
        oci.Image(f"docker.io/rancher/rke2-runtime:{tag}", [*runtime, charts.layer(version)]),
        oci.Image(
            f"docker.io/rancher/hardened-kubernetes:{tag}-build20250101", [base, _iptables_layer(), control_plane]
        ),
        oci.Image("docker.io/rancher/hardened-etcd:v3.5.16-k3s1-build20250101", [base, etcd]),
        oci.Image(f"docker.io/rancher/hardened-calico:v3.{version[2:]}-build20250101", [base], IDLE),
        oci.Image(f"docker.io/rancher/hardened-coredns:v1.{version[2:]}-build20250101", coredns),
        *common,
    ]


def _image_archives(release: str) -> Path:
    images = images_of(release)
    cni = [image for image in images if "calico" in image.name]
    split = dict(zip(IMAGE_SETS, ([image for image in images if image not in cni], cni), strict=True))
    archives = {K3S_IMAGES: images} if program_of(release) == "k3s" else {IMAGES: images, **split}

    def build(folder: Path) -> None:
        for name, content in archives.items():
            oci.write_archive(folder / name, content)

    return cached(f"images-{release}", fingerprint(repr(archives)), build)


def _sources() -> list[Path]:
    return sorted((LAB / "standin" / "engine").glob("*.py"))


def _program(release: str, fault: str, payload: Mapping[str, bytes] = {}) -> bytes:
    code = io.BytesIO()
    files = {f"engine/{source.name}": source.read_bytes() for source in _sources()}
    files["engine/build.json"] = json.dumps({"release": release, "fault": fault}).encode()
    files["__main__.py"] = b"from engine.cli import main\nmain()\n"
    with zipfile.ZipFile(code, "w") as archive:
        for name, content in {**files, **payload}.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return software.launcher().read_bytes() + code.getvalue()


def _k3s_layers(release: str) -> list[oci.Layer]:
    runtime, control_plane, etcd = _programs(_kubernetes(release))
    return [*runtime, control_plane, etcd, charts.k3s_layer(_kubernetes(release))]


def _write_k3s(path: Path, release: str, fault: str, layers: Sequence[oci.Layer]) -> None:
    payload = {f"layers/{number}": layer.blob.read_bytes() for number, layer in enumerate(layers)}
    path.write_bytes(_program(release, fault, {"inner": _program(release, fault), **payload}))


def _write_tarball(path: Path, release: str, fault: str) -> None:
    with tarfile.open(path, "w:gz") as archive:
        oci.add_file(archive, "bin/rke2", _program(release, fault), 0o755)
        for name, content in bundles.files(release).items():
            oci.add_file(archive, name, content, 0o755 if name.startswith("bin/") else 0o644)


def write_checksums(folder: Path) -> None:
    lines = []
    for path in sorted({*folder.glob("rke2*"), *folder.glob("k3s*")} - {folder / "k3s-images.txt"}):
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n")
    (folder / CHECKSUMS).write_text("".join(lines))


def folder_of(release: str, fault: str = "") -> Path:
    if release not in RELEASES:
        raise LabError(f"The lab has no release {release}. It has {', '.join(RELEASES)}.")
    archives, is_k3s = _image_archives(release), program_of(release) == "k3s"
    layers = _k3s_layers(release) if is_k3s else []

    def build(folder: Path) -> None:
        if is_k3s:
            _write_k3s(folder / "k3s", release, fault, layers)
        else:
            _write_tarball(folder / TARBALL, release, fault)
        for archive in archives.iterdir():
            os.link(archive, folder / archive.name)
        names = "".join(f"{image.name}\n" for image in images_of(release))
        (folder / ("k3s-images.txt" if is_k3s else IMAGE_LIST)).write_text(names)
        write_checksums(folder)

    bundle = "" if is_k3s else repr(bundles.files(release))
    key = fingerprint(str(archives), repr(layers), bundle, Path(__file__), software.launcher(), *_sources())
    upstream = "upstream" if not is_k3s and bundles.upstream(release) else ""
    return cached("-".join(filter(None, ["release", release, fault, upstream])), key, build)
