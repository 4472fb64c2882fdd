"""What differs between RKE2 and K3s."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping


@dataclass(frozen=True)
class Distribution:
    """`is_one_program` tells that one file holds the runtime and the control plane, which end with the service.

    Otherwise a tarball holds a launcher, an image holds the runtime, and the control plane runs in static pods.
    `programs` names that file for each architecture. A node with one of the `complete_sets` needs no registry.
    `must_match` are the settings that servers compare when they start, beyond those that both have.
    """

    name: str
    title: str
    revision: str
    is_one_program: bool
    releases: str
    channels: str
    programs: Mapping[str, str]
    archive: str
    endings: tuple[str, ...]
    complete_sets: tuple[str, ...]
    further_sets: tuple[str, ...]
    image_list: str
    must_match: Mapping[str, str]

    @property
    def data(self) -> str:
        return f"/var/lib/rancher/{self.name}"

    @property
    def config(self) -> str:
        return f"/etc/rancher/{self.name}"

    @property
    def kubeconfig(self) -> str:
        return f"{self.config}/{self.name}.yaml"


_RKE2_SETS = "canal calico cilium flannel multus vsphere harvester traefik ingress-nginx"
RKE2 = Distribution(
    name="rke2",
    title="RKE2",
    revision="rke2r",
    is_one_program=False,
    releases="https://github.com/rancher/rke2/releases/download",
    channels="https://update.rke2.io/v1-release/channels",
    programs={each: f"rke2.linux-{each}.tar.gz" for each in ("amd64", "arm64")},
    archive="{set}.linux-{architecture}",
    endings=(".tar.zst", ".tar.gz"),
    complete_sets=("rke2-images", "rke2-images-core"),
    further_sets=tuple(f"rke2-images-{name}" for name in _RKE2_SETS.split()),
    image_list="rke2-images-all.linux-{architecture}.txt",
    must_match={"enable-servicelb": "false"},
)
K3S = Distribution(
    name="k3s",
    title="K3s",
    revision="k3s",
    is_one_program=True,
    releases="https://github.com/k3s-io/k3s/releases/download",
    channels="https://update.k3s.io/v1-release/channels",
    programs={"amd64": "k3s", "arm64": "k3s-arm64", "arm": "k3s-armhf"},
    archive="{set}-{architecture}",
    endings=(".tar.zst", ".tar.gz", ".tar"),
    complete_sets=("k3s-airgap-images",),
    further_sets=(),
    image_list="k3s-images.txt",
    must_match={
        "disable-helm-controller": "false",
        "disable-network-policy": "false",
        "flannel-backend": "vxlan",
        "flannel-external-ip": "false",
        "flannel-ipv6-masq": "false",
        "secrets-encryption": "false",
    },
)
BY_NAME = {each.name: each for each in (RKE2, K3S)}
