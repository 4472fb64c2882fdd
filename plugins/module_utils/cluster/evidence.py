"""Reads the objects and events behind a failure, less whatever may be secret in them."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import quote

from ..rules import redaction
from ..rules.findings import Finding
from . import lock, nodes, owners
from .api import Api, Object, Refused

MOST_OBJECTS, MOST_EVENTS, MOST_READ = 30, 300, 5000
POD, JOB = "/api/v1/namespaces/{}/pods/{}", "/apis/batch/v1/namespaces/{}/jobs/{}"
VMS = [f"/apis/kubevirt.io/v1/namespaces/{{}}/virtualmachine{kind}s/{{}}" for kind in ("", "instance")]
# Where to look for a finding's object, by the first word of its id.
PLACES = {
    "pdb": ["/apis/policy/v1/namespaces/{}/poddisruptionbudgets/{}"],
    "pod": [POD],
    "eviction": [POD],
    "chart": [POD],
    "job": [JOB],
    "statefulset": [owners.PATHS["StatefulSet"]],
    "emptydir": [owners.PATHS["Deployment"]],
    "last": list(owners.PATHS.values()),
    "workload": [*owners.PATHS.values(), VMS[0]],
    "vm": VMS,
    "volume": ["/api/v1/namespaces/{}/persistentvolumeclaims/{}"],
    "share": ["/api/v1/namespaces/{}/persistentvolumeclaims/{}"],
    "upgrade": ["/apis/upgrade.cattle.io/v1/namespaces/{}/plans/{}"],
    "kured": [owners.PATHS["DaemonSet"]],
}
# Users put passwords in these, under names that nothing could guess.
PRIVATE = {
    "env",
    "envs",
    "command",
    "args",
    "httpHeaders",
    "options",
    "volumeAttributes",
    "cloudInitNoCloud",
    "cloudInitConfigDrive",
}
BULKY = {"managedFields", "images"}


def scrub(value: object) -> object:
    if isinstance(value, list):
        return list(map(scrub, value))
    if not isinstance(value, dict):
        return redaction.redact(value) if isinstance(value, str) else value
    kept = {key: redaction.MASK if key in PRIVATE else scrub(each) for key, each in value.items() if key not in BULKY}
    if isinstance(value.get("annotations"), dict):
        kept["annotations"] = {key: each for key, each in value["annotations"].items() if key.startswith("evenkeel.")}
    return kept


def _paths(finding: Finding) -> Iterator[str]:
    kind, parts = finding.id.partition("-")[0], [quote(part, safe="") for part in finding.object.split("/", 1)]
    if kind == "addon":
        yield JOB.format("kube-system", f"helm-install-{parts[0]}")
    elif parts[1:]:
        yield from (place.format(*parts) for place in PLACES.get(kind, ()))


def objects(api: Api, findings: Iterable[Finding], node_names: Iterable[str]) -> str:
    paths = [lock.PATH, *map(nodes.path_of, node_names), *(path for each in findings for path in _paths(each))]
    found = []
    for path in list(dict.fromkeys(paths))[:MOST_OBJECTS]:
        with contextlib.suppress(Refused):
            found.append(scrub(api.request("GET", path)))
    return json.dumps(found, indent=2) + "\n"


def _line(event: Object) -> str:
    about = event["involvedObject"]
    name = "/".join(filter(None, [about.get("namespace"), about.get("name")]))
    moment = event.get("lastTimestamp") or event.get("eventTime") or ""
    message = " ".join(redaction.redact(event.get("message", "")).split())
    return f"{moment} {event.get('type')} {event.get('reason')} {about.get('kind')} {name}: {message}\n"


def events(api: Api) -> str:
    lines = []
    for kind in ("Warning", "Normal"):
        found = islice(api.items("/api/v1/events", fieldSelector=f"type={kind}"), MOST_READ)
        lines += sorted(map(_line, found))[-MOST_EVENTS:]
    return "".join(sorted(lines))
