"""Other controllers that drain, upgrade or reboot nodes."""

from __future__ import annotations

import json
from typing import Any, Mapping, Sequence

from .. import labels
from ..drains.pods import listing
from ..findings import RERUN, Finding, warning
from .nodes import Node

Object = Mapping[str, Any]
KURED_LOCK = "weave.works/kured-node-lock"


def _name(item: Object) -> str:
    return f"{item['metadata']['namespace']}/{item['metadata']['name']}"


def upgrade_plan(item: Object, nodes: Sequence[Node]) -> Finding | None:
    """A Plan of system-upgrade-controller acts on each node that it selects and has not labelled as done."""
    spec, status = item.get("spec", {}), item.get("status") or {}
    label, done = f"plan.upgrade.cattle.io/{item['metadata']['name']}", (status.get("latestHash") or "-", "disabled")
    selects = spec.get("concurrency") and spec.get("nodeSelector") is not None
    chosen = [node for node in nodes if selects and labels.matches(node.labels, spec["nodeSelector"])]
    due = status.get("applying") or [node.name for node in chosen if node.labels.get(label) not in done]
    if not due:
        return None
    problem = f"The system-upgrade-controller Plan {_name(item)} would act on {listing(due)}."
    remedy = f"let it finish, or delete it (in Rancher, turn version management off); then {RERUN}."
    return Finding("upgrade-plan-active", _name(item), problem, remedy, waivable=True)


def kured(item: Object) -> Finding | None:
    """Judge a DaemonSet. kured is paused by giving its lock to `manual`."""
    text, name = (item["metadata"].get("annotations") or {}).get(KURED_LOCK), _name(item)
    try:
        lock = json.loads(text or "{}")
        holders = [each["nodeID"] for each in lock.get("locks") or [lock] if each.get("nodeID")]
    except (ValueError, AttributeError):
        holders = ["an unknown node"]
    if set(holders) - {"manual"}:
        problem = f"kured ({name}) is rebooting {listing(holders)}."
        return Finding("kured-lock-held", name, problem, f"wait until it is done, then {RERUN}.", waivable=True)
    images = [each["image"] for each in item["spec"]["template"]["spec"]["containers"]]
    if holders or not any("kured" in each.rpartition("/")[2] for each in [name, *images]):
        return None
    problem = f"kured ({name}) is idle, and may reboot a second node during the run."
    return warning("kured-idle", name, problem, f"""pause it with the annotation {KURED_LOCK}={{"nodeID":"manual"}}.""")
