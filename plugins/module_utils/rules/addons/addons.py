"""Whether an add-on is truly deployed. Neither its HelmChart nor its Job tells: only Helm's release does."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Collection, Mapping, Sequence

from ..drains.pods import listing
from ..findings import RERUN, Finding, waive
from . import calico, rollouts
from .rollouts import Unfinished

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
    calico_version: str = ""


def not_deployed(name: str, evidence: str) -> Finding:
    remedy = f"fix the cause, then {RERUN}."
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


def hash_of(job: Mapping[str, Any]) -> str:
    """The configuration hash that the Job labels its release with, if it does.

    The Job of an older chart controller sets no label, and Helm carries the last one over to each later revision.
    """
    variables = [
        each for container in job["spec"]["template"]["spec"]["containers"] for each in container.get("env") or ()
    ]
    return next((str(each.get("value", "")) for each in variables if each["name"] == "CONFIG_HASH"), "")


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
    stale = release.config_hash and job_hash and release.config_hash != job_hash
    return "its release was made from other values than its Job's" if stale else ""


def may_set_image(chart: Mapping[str, Any], config: Mapping[str, Any]) -> bool:
    """Whether the spec of a HelmChart or of its HelmChartConfig may override the image in the chart's valuesContent."""
    overrides = [chart.get("set"), chart.get("values"), config.get("values"), config.get("valuesContent")]
    return "image" in json.dumps(overrides) or bool(chart.get("valuesSecrets") or config.get("valuesSecrets"))


def broken(name: str, evidence: str, waivers: Collection[str]) -> Finding:
    """Whoever has waived an add-on's proof does not mind its state beforehand either."""
    waived = any(f"{each}:{name}" in waivers for each in ("addon-not-deployed", "addon-not-rolled-out"))
    problem = f"The add-on {name} is broken already: {evidence}."
    remedy = f"fix it, then {RERUN}. If the new release is the cure, waive this."
    finding = Finding("addon-broken", name, problem, remedy, "waived" if waived else "blocker", waivable=True)
    return waive([finding], waivers)[0]


def before_upgrade(name: str, unfinished: Sequence[Unfinished], waivers: Collection[str]) -> list[Finding]:
    """A Deployment that serves, and only cannot replace its pods, is not broken."""
    evidence = "; ".join(f"{each.workload}: {each.evidence}" for each in unfinished if not each.stuck_at)
    warnings = [rollouts.stuck(name, each) for each in unfinished if each.stuck_at]
    return [broken(name, evidence, waivers), *warnings] if evidence else warnings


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
    return [*release.workloads, *(calico.WORKLOADS if name == calico.CHART else ())]
