"""Whether an add-on is truly deployed. Neither its HelmChart nor its Job tells: only Helm's release does."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Collection, Iterable, Mapping, Sequence

from .findings import RERUN, Finding
from .nodes import Node
from .pods import is_open_to, listing

HASH_LABEL_LENGTH = 63
# What a chart's operator makes is not in Helm's release.
OPERATED = {
    "rke2-calico": [("DaemonSet", "calico-system", "calico-node"), ("Deployment", "calico-system", "calico-typha")]
}
_ONE_VERSION = re.compile(r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?")


@dataclass(frozen=True)
class Bundled:
    """One of the release's charts on a server. `shipped` and `copied` are digests of its content."""

    name: str
    shipped: str
    copied: str
    checksum: str


@dataclass(frozen=True)
class Manifest:
    """One of K3s's packaged files on a server. `documents` are its workloads and HelmCharts, as YAML."""

    name: str
    checksum: str
    documents: list[str]


@dataclass(frozen=True)
class Chart:
    namespace: str
    name: str
    target: str = ""
    content: str = ""
    version: str = ""
    kube_version: str = ""
    policy: str = "reinstall"
    driver: str = "secret"
    managed: bool = True


@dataclass(frozen=True)
class Release:
    """`workloads` are kind, namespace and name. `crds` are those that an uninstall deletes."""

    status: str
    version: str
    kube_version: str = ""
    description: str = ""
    config_hash: str = ""
    workloads: Sequence[tuple[str, str, str]] = ()
    crds: Sequence[str] = ()

    @property
    def pending(self) -> bool:
        return self.status.startswith("pending-")


def not_deployed(name: str, evidence: str) -> Finding:
    remedy = f"mend the cause, then {RERUN}."
    return Finding("addon-not-deployed", name, f"The add-on {name} is not deployed: {evidence}.", remedy, waivable=True)


def unapplied(bundled: Bundled, chart: Chart | None, applied_sum: str) -> str:
    """Why the cluster's HelmChart is not the release's, if that is so."""
    file = f"server/manifests/{bundled.name}.yaml"
    if bundled.copied != bundled.shipped:
        return f"{file} is not the new release's"
    if chart and chart.content == bundled.shipped:
        return ""
    if applied_sum != bundled.checksum:
        return f"RKE2 has not applied {file}; see `kubectl describe addon -n kube-system {bundled.name}`"
    return f"its HelmChart was {'changed' if chart else 'deleted'} after RKE2 applied {file}"


def _stamp(version: str, kube_version: str) -> str:
    return f"{version} for Kubernetes {kube_version}" if kube_version else version


def shortfall(chart: Chart, release: Release | None, job_hash: str) -> str:
    """A chart whose version stays the same still differs in the Kubernetes version that RKE2 stamps on it."""
    if release is None:
        return "Helm has no release of it"
    if release.status != "deployed":
        return f"its release is {release.status}{f' ({release.description})' if release.description else ''}"
    deployed = _stamp(release.version, release.kube_version if chart.content else "")
    wanted = _stamp(chart.version, chart.kube_version)
    # A chart from a repository may name a range of versions, or none.
    if (chart.content or _ONE_VERSION.fullmatch(wanted)) and deployed.lstrip("v") != wanted.lstrip("v"):
        return f"its release is {deployed}, not {wanted}"
    wanted_hash = job_hash.rpartition("=")[2][:HASH_LABEL_LENGTH]
    stale = release.config_hash and wanted_hash and release.config_hash != wanted_hash
    return "its release was made from other values than its Job's" if stale else ""


def broken(name: str, evidence: str, waivers: Collection[str]) -> Finding:
    """Whoever has waived an add-on's proof does not mind its state beforehand either."""
    waived = any(f"{each}:{name}" in waivers for each in ("addon-not-deployed", "addon-not-rolled-out"))
    problem = f"The add-on {name} is broken already: {evidence}."
    remedy = f"mend it, then {RERUN}. If the new release is the cure, waive this."
    return Finding("addon-broken", name, problem, remedy, "waived" if waived else "blocker", waivable=True)


def reinstall_risk(chart: Chart, release: Release | None) -> Finding | None:
    if chart.policy != "reinstall" or release is None or not release.crds:
        return None
    problem = (
        f"The failure policy of {chart.name} is reinstall: after a failed upgrade its Job deletes the CRDs "
        f"{listing(release.crds, 3)}, and every object of theirs."
    )
    remedy = f"set `failurePolicy: abort` in a HelmChartConfig {chart.namespace}/{chart.name}."
    return Finding("addon-reinstalls-crds", chart.name, problem, remedy, waivable=True)


def workloads_of(name: str, release: Release) -> list[tuple[str, str, str]]:
    return [*release.workloads, *OPERATED.get(name, ())]


def out_of_reach(item: Mapping[str, Any], hosts: Collection[str], down: Iterable[Node]) -> int:
    """How many of the nodes that are known to be down a DaemonSet still counts. `hosts` are those of its pods."""
    tolerations = item["spec"]["template"]["spec"].get("tolerations") or ()
    return sum(node.name in hosts and is_open_to(tolerations, replace(node, problem="", cordon="")) for node in down)


def advance(item: Mapping[str, Any]) -> int:
    """A number that grows as a rollout goes on."""
    status = item.get("status", {})
    is_current = status.get("observedGeneration") == item["metadata"]["generation"]
    return int(status.get("updatedNumberScheduled", 0) + status.get("updatedReplicas", 0)) if is_current else 0


def rollout(kind: str, item: Mapping[str, Any], absent_nodes: int) -> str:
    """What is left of a workload's rollout. A DaemonSet cannot roll out on the nodes that are known to be down."""
    spec, status = item["spec"], item.get("status", {})
    if status.get("observedGeneration", 0) < item["metadata"]["generation"]:
        return "its controller has not seen the change"
    if kind == "DaemonSet":
        wanted = status.get("desiredNumberScheduled", 0) - absent_nodes
        new, ready, old = status.get("updatedNumberScheduled", 0), status.get("numberAvailable", 0), 0
    else:
        wanted, new, ready = (
            spec.get("replicas", 1),
            status.get("updatedReplicas", 0),
            status.get("availableReplicas", 0),
        )
        old = status.get("replicas", 0) - new
    if new < wanted:
        on_delete = spec.get("updateStrategy", {}).get("type") == "OnDelete"
        return f"{new} of {wanted} pods are new{', and its strategy is OnDelete' if on_delete else ''}"
    if old > 0:
        return "old pods still run"
    return f"{ready} of {wanted} pods are available" if ready < wanted else ""
