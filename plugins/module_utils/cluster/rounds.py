"""Keeps the round of reboots in a ConfigMap. On the lock, its lists would be rewritten with every renewal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict

from ..rules import formats
from ..rules.reboots import NAME, Round
from .api import MANAGER, Api, Object

MAPS = "/api/v1/namespaces/kube-system/configmaps"
PATH, KEY = f"{MAPS}/{NAME}", "round.json"


def _parse(item: Object | None) -> Round | None:
    if item is None:
        return None
    return Round(**formats.load((item.get("data") or {}).get(KEY, ""), f"The ConfigMap kube-system/{NAME}"))


def read(api: Api) -> Round | None:
    return _parse(api.find(PATH))


def update(api: Api, decide: Callable[[Round | None], Round]) -> None:
    item = api.find(PATH)
    data = {KEY: formats.dump(asdict(decide(_parse(item))))}
    if item:
        api.patch(PATH, item, {"data": data})
    else:
        api.request("POST", f"{MAPS}?fieldManager={MANAGER}", {"metadata": {"name": NAME}, "data": data})


def close(api: Api, decide: Callable[[Round], Round | None] = lambda _: None, round_id: str = "") -> None:
    """Keep what the decision leaves of the round with this id, or else of any."""
    item = api.find(PATH)
    found = _parse(item)
    if not (item and found and round_id in ("", found.id)):
        return
    if rest := decide(found):
        api.patch(PATH, item, {"data": {KEY: formats.dump(asdict(rest))}})
    else:
        api.request("DELETE", PATH, {"preconditions": {"resourceVersion": item["metadata"]["resourceVersion"]}})
