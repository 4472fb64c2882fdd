"""The variables of the playbook fetch, and the files that they ask for."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields, replace
from typing import Any, Mapping, Sequence

from ..findings import Failure, Finding, refuse
from ..releases import artifacts, routes, versions
from ..releases.distributions import BY_NAME, Distribution
from ..releases.routes import Hop
from ..releases.versions import EXAMPLE, Version
from . import settings
from .settings import PREFIX

NO_IMAGES = "none"


@dataclass(frozen=True)
class Fetch:
    """`origin` is evenkeel_from: a version, or the path of a report."""

    origin: str = ""
    version: str = ""
    via: list[str] = field(default_factory=list)
    distribution: str = ""
    architectures: list[str] = field(default_factory=list)
    image_sets: list[str] = field(default_factory=list)
    artifacts: str = ""
    mirror: str = ""
    artifacts_ca: str = ""
    channel_url: str = ""

    @property
    def is_from_report(self) -> bool:
        return self.origin.lower().endswith(".json")


def _bad(name: str, problem: str, remedy: str = "") -> Finding:
    return Finding("bad-input", PREFIX + name, problem, remedy)


def _origin(value: object) -> str:
    if isinstance(value, str) and value.strip().lower().endswith(".json"):
        return value.strip()
    found = settings.release_or_channel(value)
    if not found.startswith("v"):
        raise ValueError(f"{found} is a channel: give the version that the cluster runs, or a report.json")
    return found


def _distribution(value: object) -> str:
    if settings.text(value).lower() not in BY_NAME:
        raise ValueError(f"{value!r} is neither rke2 nor k3s")
    return settings.text(value).lower()


def _architectures(value: object) -> list[str]:
    spellings = {**artifacts.ARCHITECTURES, "armhf": "arm"}
    return list(dict.fromkeys(spellings.get(name.lower(), name.lower()) for name in settings.names(value)))


NAMES = ("from", *(each.name for each in fields(Fetch)[1:]))
READERS: dict[str, settings.Reader] = {
    "from": _origin,
    "mirror": settings.location,
    "distribution": _distribution,
    "architectures": _architectures,
    "image_sets": lambda value: [name.lower() for name in settings.names(value)],
}


def read(given: Mapping[str, object]) -> Fetch:
    values, findings = settings.read_values(given, PREFIX, READERS)
    refuse(findings)
    chosen = Fetch(values.pop("from", ""), **values)
    if not chosen.artifacts or "://" in chosen.artifacts.replace("file://", "", 1):
        remedy = "add -e evenkeel_artifacts=releases. A URL to download from goes in evenkeel_mirror."
        findings.append(_bad("artifacts", "evenkeel_artifacts must name the folder to fill.", remedy))
    if not (chosen.version or chosen.is_from_report):
        remedy = f"add -e evenkeel_version={EXAMPLE}, or give a preflight's report.json in evenkeel_from."
        findings.append(_bad("version", "evenkeel_version is not set, and it has no default.", remedy))
    for name in ("via", "distribution", "architectures", "image_sets") if chosen.is_from_report else ():
        if getattr(chosen, name):
            findings.append(_bad(name, f"{PREFIX}{name} would have no effect: the report says what to fetch."))
    refuse(findings)
    return chosen


def distribution_of(chosen: Fetch) -> Distribution:
    named = {each.flavor for each in map(Version.find, (chosen.version, chosen.origin, *chosen.via)) if each}
    named |= {chosen.distribution} if chosen.distribution else set()
    if len(named) != 1:
        problem = "The versions are of both RKE2 and K3s." if named else "No version tells whether it is RKE2 or K3s."
        raise Failure(_bad("distribution", problem, "write the releases in full, or set evenkeel_distribution."))
    return BY_NAME[named.pop()]


def oldest_meant(origin: str, distribution: Distribution) -> Version:
    """A version that is given in part may be its first release, which needs every stop that a later one needs."""
    kubernetes = f"{origin}.0" if versions.channel(origin) else origin
    return Version.find(origin) or Version.parse(f"{kubernetes}+{distribution.revision}1")


def _image_sets(chosen: Fetch, distribution: Distribution) -> list[str]:
    whole, known = distribution.complete_sets[0], (*distribution.complete_sets, *distribution.further_sets)
    if chosen.image_sets == [NO_IMAGES]:
        return []
    found = [name if name in known else f"{whole}-{name}" for name in chosen.image_sets]
    for name, full in zip(chosen.image_sets, found):
        if full not in known:
            short = ", ".join(each.replace(f"{whole}-", "") for each in known)
            problem = f"{distribution.title} has no image set {name}."
            raise Failure(_bad("image_sets", problem, f"choose among {short}. For nodes that pull, give only none."))
    return found or [whole]


def with_files(route: Sequence[Hop], chosen: Fetch) -> list[Hop]:
    """Without a report, nothing tells whether the cluster uses ingress-nginx. So its images are fetched."""
    distribution, architectures = route[-1].release.distribution, chosen.architectures or ["amd64"]
    for name in [name for name in architectures if name not in distribution.programs]:
        remedy = f"choose among {', '.join(distribution.programs)}."
        raise Failure(_bad("architectures", f"{distribution.title} has no release for {name}.", remedy))
    present = _image_sets(chosen, distribution)
    pulls_images = not set(present) & set(distribution.complete_sets)

    def files(release: Version) -> list[str]:
        sets = artifacts.sets_for(present, release, [artifacts.NGINX_CHART])
        each = (artifacts.names(release, x, sets, program=True, pulls_images=pulls_images) for x in architectures)
        return list(dict.fromkeys(name for names in each for name in names))

    return [replace(hop, files=files(hop.release)) for hop in route]


def _hop_in_report(hop: Mapping[str, Any], target: Version) -> Hop:
    channel, files = versions.channel(hop["release"]), list(hop["files"])
    found = routes.unsettled(channel, target) if channel else Hop(Version.parse(hop["release"]))
    # The names become paths in the folder.
    if not all(name in artifacts.every_name(found.release) for name in files):
        raise ValueError("it lists a file that no release has")
    return replace(found, reason=str(hop["reason"]), files=files)


def route_in_report(content: bytes, path: str) -> list[Hop]:
    try:
        report = json.loads(content)
        hops = report.get("route")
        if not hops:
            problem = (
                f"{path} has no route: its run was no upgrade, or it ended before the hosts and the target were known."
            )
            raise Failure(_bad("from", problem, "run evenkeel.cluster.preflight with a full release as the version."))
        return [_hop_in_report(hop, Version.parse(report["target"])) for hop in hops]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        problem = f"{path} is not the report.json of a preflight: {error}."
        raise Failure(_bad("from", problem, "copy the file again, unchanged.")) from None
