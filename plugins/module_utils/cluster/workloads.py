"""Records on the Node which workloads a drain disturbs, and tells when they are back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime

from ..rules import formats
from ..rules.drains.pods import Key, Sorting
from ..rules.drains.workloads import Workload
from ..rules.findings import RERUN, Finding, warning
from ..rules.storage.attachments import claims_of
from . import attachments, nodes, owners
from .api import Api, Object, annotations_of, now

LONGEST_DRAIN_ALONE = 3600


def _key(entry: Object) -> Key:
    return Key(entry["kind"], entry["namespace"], entry["name"])


def _read(api: Api, entries: Iterable[Object]) -> list[tuple[Object, Workload]]:
    """Each entry with its workload, unless that has been deleted."""
    reader = owners.Reader(api)
    found = [(entry, reader.read(_key(entry), entry.get("apiVersion", ""))) for entry in entries]
    return [(entry, workload) for entry, workload in found if workload]


def _entries(node: Object) -> list[Object]:
    return list((nodes.record(node, nodes.WORKLOADS) or {}).get("workloads", ()))


def _write(api: Api, node: Object, record: Object | None) -> None:
    text = None if record is None else formats.dump(record)
    api.patch(nodes.path_of(node["metadata"]["name"]), node, {"metadata": {"annotations": {nodes.WORKLOADS: text}}})


def is_recorded(api: Api, name: str) -> bool:
    return nodes.WORKLOADS in annotations_of(nodes.fetch(api, name))


def _is_under_way(node: Object) -> bool:
    """A node that was drained alone may stay cordoned for weeks, and its counts go stale."""
    written = nodes.record(node, nodes.WORKLOADS)
    return written is not None and _seconds(written.get("alone") or now(), now()) < LONGEST_DRAIN_ALONE


def others_in_progress(api: Api, name: str, beside: Collection[str]) -> list[Object]:
    """The other Nodes that have been drained, and are cordoned or `beside` this one in a run."""
    found = {x["metadata"]["name"]: x for x in api.items("/api/v1/nodes", fieldSelector="spec.unschedulable=true")}
    found.update({other: api.find(nodes.path_of(other)) or {} for other in set(beside) - set(found)})
    return [node for other, node in found.items() if node and other != name and _is_under_way(node)]


def ready_before(drained: Iterable[Object]) -> dict[Key, int]:
    """How many ready pods each workload had before the drains of these Nodes."""
    found: dict[Key, int] = {}
    for entry in (entry for node in drained for entry in _entries(node) if "ready" in entry):
        found[_key(entry)] = max(entry["ready"], found.get(_key(entry), 0))
    return found


def _unhealthy(key: Key, evidence: str, outcome: str) -> Finding:
    return warning("workload-unhealthy", key.label, f"{key} was unhealthy beforehand ({evidence}), so {outcome}.")


def _idle(api: Api, name: str, sorting: Sorting) -> list[str]:
    """The attachments that no pod uses. After the evictions they cannot be told from those that are about to go."""
    used = claims_of(sorting.going + sorting.leave)
    return [each.name for each in attachments.on_nodes(api, [name]) if each.claim not in used]


def idle_attachments(api: Api, name: str) -> list[str]:
    return list((nodes.record(nodes.fetch(api, name), nodes.WORKLOADS) or {}).get("idle", ()))


def _evicted(
    api: Api, sorting: Sorting, known: Collection[Key], before: Mapping[Key, int]
) -> Iterator[Object | Finding]:
    going = [pod for pod in sorting.going if pod.is_replica and not pod.finished and pod.workload not in known]
    counts, reader = Counter(pod.workload for pod in going), owners.Reader(api)
    for key, api_version in sorted({pod.workload: pod.owner_api for pod in going}.items()):
        workload = reader.read(key, api_version)
        if workload is None:
            continue
        ready = workload.at_most(max(len(workload.ready), before.get(key, 0)))
        if ready:
            yield {**key._asdict(), "apiVersion": api_version, "pods": counts[key], "ready": ready}
        if workload.spec and ready < (workload.replicas or 0):
            outcome = f"only {ready} must come back" if ready else "nothing waits for it"
            yield _unhealthy(key, f"{ready} of {workload.replicas} ready", outcome)


def _daemons(sorting: Sorting) -> Iterator[Object | Finding]:
    for pod in sorting.leave:
        if pod.owner_kind == "DaemonSet" and pod.ready:
            yield {**pod.workload._asdict(), "apiVersion": pod.owner_api, "containers": list(pod.containers)}
        elif pod.owner_kind == "DaemonSet":
            yield _unhealthy(pod.workload, f"{pod} is {pod.status}", "nothing waits for it")


def record(api: Api, name: str, sorting: Sorting, others: Iterable[Object], last_restart: str | None) -> list[Finding]:
    """Write down what to wait for, before any pod is evicted. What an interrupted drain wrote still counts.

    So does what a workload had before the `others` were drained. `last_restart` is None outside a run.
    """
    node = nodes.fetch(api, name)
    earlier, entries = nodes.record(node, nodes.WORKLOADS), _entries(node)
    found = list(_evicted(api, sorting, set(map(_key, entries)), ready_before(others)))
    found += [] if earlier else _daemons(sorting)
    written = earlier or {"restart": last_restart or "", "idle": _idle(api, name, sorting), "alone": now()}
    if last_restart is not None and written.pop("alone", ""):
        written["restart"] = last_restart
    elif "alone" in written:
        written["alone"] = now()
    _write(api, node, {**written, "workloads": entries + [each for each in found if not isinstance(each, Finding)]})
    return [each for each in found if isinstance(each, Finding)]


def note_interruptions(api: Api, name: str, since: Mapping[Key, str]) -> None:
    node = nodes.fetch(api, name)
    written = nodes.record(node, nodes.WORKLOADS) or {"workloads": []}
    due = [entry for entry in written["workloads"] if _key(entry) in since and "interrupted" not in entry]
    for entry in due:
        entry["interrupted"] = since[_key(entry)]
    if due:
        _write(api, node, written)


def _seconds(start: str, end: str) -> int:
    first, last = (datetime.fromisoformat(moment[:19]) for moment in (start, end))
    return max(1, round((last - first).total_seconds()))


def interruptions(api: Api, name: str) -> list[Object]:
    """The workloads that lost their last ready pod to the drain. `seconds` is None for one that is still down."""
    found = []
    for entry, workload in _read(api, (each for each in _entries(nodes.fetch(api, name)) if "interrupted" in each)):
        since, back = entry["interrupted"], min((pod.ready_since for pod in workload.ready), default="")
        seconds = _seconds(since, back) if back else None
        found.append({**workload.key._asdict(), "node": name, "since": f"{since[:19]}Z", "seconds": seconds})
    return found


def mark(api: Api, name: str) -> None:
    """For a restart without a drain. With nothing to wait for, the record still shows that the node is unfinished."""
    node = nodes.fetch(api, name)
    if not nodes.read(node).awaits_workloads:
        _write(api, node, {"restart": "", "workloads": []})


def evicted_from(api: Api, name: str) -> list[tuple[Workload, int]]:
    """Each workload that this node's drain has disturbed, with the number of ready pods that it should have."""
    entries = [entry for entry in _entries(nodes.fetch(api, name)) if "ready" in entry]
    return [(workload, workload.at_most(entry["ready"])) for entry, workload in _read(api, entries)]


def _daemon_shortage(workload: Workload, node: str, old_containers: Collection[str]) -> str:
    local = [pod for pod in workload.pods if pod.node == node]
    # Until the new kubelet reports, a pod still shows the containers that the restart killed, as Ready.
    if not local or any(pod.ready and not set(pod.containers) & set(old_containers) for pod in local):
        return ""
    return f"{local[0]} is {'not restarted yet' if local[0].ready else local[0].status}"


def _shortage(workload: Workload, wanted: int, away: Collection[str], theirs: int) -> str:
    """`theirs` of its pods may be waiting for the nodes that are `away`."""
    # Only a ReplicaSet replaces a pod before it is gone.
    is_prompt = workload.key.kind in ("Deployment", "ReplicaSet")
    leaving = [pod for pod in workload.pods if pod.node in away and pod.terminating and not is_prompt]
    waiting = min(theirs, len(leaving) + sum(not pod.node for pod in workload.not_ready))
    ready = len(workload.ready)
    return "; ".join([f"{ready} of {wanted} ready", *workload.evidence]) if ready + waiting < wanted else ""


def not_back(
    api: Api, name: str, last_restart: str | None, beside: Collection[str], *, reads_events: bool = False
) -> list[Finding]:
    """The other nodes that are drained wait for their own pods. `last_restart` is None outside a run."""
    away = {x["metadata"]["name"]: x for x in others_in_progress(api, name, beside) if x["spec"].get("unschedulable")}
    theirs: Counter[Key] = Counter()
    for entry in (entry for node in away.values() for entry in _entries(node)):
        theirs[_key(entry)] += entry.get("pods", 0)
    written = nodes.record(nodes.fetch(api, name), nodes.WORKLOADS) or {"workloads": []}
    findings = []
    for entry, workload in _read(api, written["workloads"]):
        if "containers" in entry:
            # A drain is not always followed by a restart, and then no container has to be new.
            has_restarted = last_restart not in (None, written["restart"])
            shortage = _daemon_shortage(workload, name, entry["containers"] if has_restarted else ())
        else:
            shortage = _shortage(workload, workload.at_most(entry["ready"]), away, theirs[workload.key])
        if shortage:
            event = owners.last_warning(api, workload) if reads_events else ""
            problem = f"{workload.key} is not back: {shortage}{f': {event}' if event else ''}."
            remedy = f"fix it, then {RERUN}."
            findings.append(Finding("workload-not-ready", workload.key.label, problem, remedy, waivable=True))
    return findings


def forget(api: Api, name: str) -> None:
    node = nodes.fetch(api, name)
    if nodes.WORKLOADS in annotations_of(node):
        _write(api, node, None)
