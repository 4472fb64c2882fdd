"""K3s's add-ons, most of which are plain manifests: what they ask for, and whether the cluster has it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..rules.addons.addons import Manifest, may_set_image
from ..rules.findings import Failure, Finding
from . import charts, owners
from .api import Api, Object

CHART = "HelmChart"


def _content(kind: str, item: Object) -> list[str]:
    """The chart's URL, or the images. Without their registries, which an admission webhook may rewrite."""
    if kind == CHART:
        return [item["spec"].get("chart", "").rpartition("/")[2]]
    containers = item["spec"]["template"]["spec"]["containers"]
    return [each["image"].partition("@")[0].rpartition("/")[2] for each in containers]


def _values(item: Object) -> str:
    return str(item.get("spec", {}).get("valuesContent", "")).strip()


@dataclass(frozen=True)
class Part:
    kind: str
    namespace: str
    name: str
    content: list[str]
    values: str

    @property
    def is_chart(self) -> bool:
        return self.kind == CHART

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind, self.namespace, self.name


def parts(manifest: Manifest) -> list[Part]:
    try:
        items = [(item["kind"], item["metadata"], item) for item in map(charts.as_text, manifest.documents)]
        return [
            Part(kind, own["namespace"], own["name"], _content(kind, item), _values(item)) for kind, own, item in items
        ]
    except charts.DAMAGE:
        problem = f"server/manifests/{manifest.name}.yaml cannot be read, so that add-on cannot be proven."
        raise Failure(Finding("host-error", manifest.name, problem)) from None


def unapplied(api: Api, manifest: Manifest) -> str:
    """Why the cluster does not have what the file asks for, if that is so.

    Each server fills in its own settings, so the checksum of the file that was applied last may be another's.
    """
    wanted, is_applied = parts(manifest), charts.applied_sum(api, manifest.name) == manifest.checksum
    pending = f"K3s has not applied {manifest.name}.yaml; see `kubectl describe addon -n kube-system {manifest.name}`"
    for part in wanted:
        path = f"{charts.ROOT}/namespaces/{{}}/helmcharts/{{}}" if part.is_chart else owners.PATHS[part.kind]
        item = api.find(path.format(part.namespace, part.name))
        has = _content(part.kind, item) if item else []
        is_current = set(part.content) <= set(has)
        if not (item and is_current and _values(item) == part.values):
            state = f"has {', '.join(has)}, not {', '.join(part.content)}" if item else "is missing"
            state = "has other values" if is_current else state
            return (
                f"{part.kind} {part.name} {state}; {'it was changed after K3s applied it' if is_applied else pending}"
            )
    return "" if wanted or is_applied else pending


def old_image(api: Api, part: Part) -> str:
    """A patch release may change only the image in a chart's values, which the release's version does not show."""
    tag = re.search(r"""(?m)^image:\n(?: .*\n)*?  tag: *["']?([\w.-]+)""", part.values)
    if tag is None:
        return ""
    base = f"{charts.ROOT}/namespaces/{part.namespace}"
    chart, config = (api.find(f"{base}/{plural}/{part.name}") or {} for plural in ("helmcharts", "helmchartconfigs"))
    if may_set_image(chart.get("spec") or {}, config.get("spec") or {}):
        return ""
    kinds = ("Deployment", "DaemonSet")
    items = {kind: api.find(owners.PATHS[kind].format(part.namespace, part.name)) for kind in kinds}
    images = [image for kind, item in items.items() if item for image in _content(kind, item)]
    # An admission webhook may replace a tag by its digest, which tells no version.
    is_old = images and not any(image.endswith(f":{tag[1]}") or ":" not in image for image in images)
    return f"it runs {', '.join(images)}, and its values ask for {tag[1]}" if is_old else ""
