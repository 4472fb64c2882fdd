"""Reads the workloads of an add-on, and what Calico's operator says of its own."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Tuple

from ..rules.addons import addons, calico, rollouts
from ..rules.addons.addons import Release
from ..rules.addons.rollouts import Unfinished
from ..rules.findings import Finding
from . import nodes, owners, pods
from .api import Api, Object

Key = Tuple[str, str, str]
TIGERA = "/apis/operator.tigera.io/v1"


def _find(api: Api, key: Key) -> Object | None:
    kind, namespace, name = key
    return api.find(owners.PATHS[kind].format(namespace, name))


def unfinished(api: Api, keys: Iterable[Key], waivers: Collection[str], progress: dict[str, float]) -> list[Unfinished]:
    """Each of these workloads that is not fully there."""
    found: list[Unfinished | None] = []
    every_node = None
    for key in keys:
        (kind, namespace, name), item = key, _find(api, key)
        if item is None:
            found.append(Unfinished(f"{kind} {namespace}/{name}", "it is missing"))
            continue
        progress[f"{item['metadata']['uid']} {item['metadata']['generation']}"] = rollouts.advance(item)
        if rollouts.left(kind, item):
            every_node = every_node or nodes.every(api)
            members = pods.selected_by(api, namespace, item["spec"]["selector"])
            found.append(rollouts.unfinished(kind, item, members, every_node, waivers))
    return [each for each in found if each]


def _calico(api: Api, version: str, waivers: Collection[str]) -> list[Unfinished]:
    if waivers and rollouts.waived_down(nodes.every(api), waivers):
        evidence = calico.not_begun(version, _find(api, calico.NODE))
    else:
        installation, status = api.find(f"{TIGERA}/installations/default"), api.find(f"{TIGERA}/tigerastatuses/calico")
        evidence = calico.not_available(version, installation, status)
    return [Unfinished("Calico", evidence)] if evidence else []


def unfinished_in(
    api: Api, chart: str, release: Release, waivers: Collection[str], progress: dict[str, float]
) -> list[Unfinished]:
    # The operator first, so that the workloads which are then judged are those that it has changed.
    operator = _calico(api, release.calico_version, waivers) if chart == calico.CHART else []
    return unfinished(api, addons.workloads_of(chart, release), waivers, progress) + operator


def blocked(api: Api, by_addon: dict[str, list[Key]], waivers: Collection[str]) -> list[Finding]:
    """The DaemonSets among each add-on's workloads that could not roll out while the waived nodes are down."""
    # A node that an earlier run left unfinished goes first, and is back before the add-ons are proven.
    down = [node for node in rollouts.waived_down(nodes.every(api), waivers) if not node.marked]
    found = []
    daemon_sets = [(addon, key) for addon, keys in by_addon.items() for key in keys if key[0] == "DaemonSet"]
    for addon, key in daemon_sets:
        item = _find(api, key)
        if item:
            members = pods.selected_by(api, item["metadata"]["namespace"], item["spec"]["selector"])
            found.append(rollouts.cannot_roll_out(addon, item, {pod.node for pod in members}, down, waivers))
    return [each for each in found if each]
