"""The taint that steers evicted pods away from the nodes that have yet to be drained. It is its own record."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from ..rules.plans.nodes import PENDING
from . import nodes
from .api import Api, Object

REQUESTS_AT_ONCE = 8


def _set(api: Api, item: Object, *, is_pending: bool) -> None:
    taints = item["spec"].get("taints") or []
    others = [each for each in taints if each["key"] != PENDING["key"]]
    was_pending = others != taints
    if is_pending != was_pending:
        wanted = [*others, PENDING] if is_pending else others
        api.patch(nodes.path_of(item["metadata"]["name"]), item, {"spec": {"taints": wanted or None}})


def remove(api: Api, name: str) -> None:
    _set(api, nodes.fetch(api, name), is_pending=False)


def keep_on(api: Api, names: Collection[str]) -> None:
    """These Nodes get the taint, and all others lose it. After a conflict, a second call does what is left."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        items = api.items("/api/v1/nodes")
        patches = [pool.submit(_set, api, item, is_pending=item["metadata"]["name"] in names) for item in items]
    for each in patches:
        each.result()
