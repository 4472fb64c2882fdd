"""Keeps the baseline in a ConfigMap, and reads the CRDs that belong in it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import asdict

from ..rules import formats
from ..rules.baselines import NAME, Baseline
from ..rules.findings import Failure
from . import charts
from .api import MANAGER, Api, Object
from .rounds import MAPS

PATH, KEY = f"{MAPS}/{NAME}", "baseline.json"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def _parse(item: Object | None) -> Baseline:
    if item is None:
        return Baseline()
    return Baseline(**formats.load((item.get("data") or {}).get(KEY, ""), f"The ConfigMap kube-system/{NAME}"))


def read(api: Api) -> Baseline:
    return _parse(api.find(PATH))


def update(api: Api, decide: Callable[[Baseline], Baseline]) -> None:
    item = api.find(PATH)
    earlier = _parse(item)
    decided = decide(earlier)
    data = {KEY: formats.dump(asdict(decided))}
    if decided == earlier:
        return
    if item:
        api.patch(PATH, item, {"data": data})
    else:
        api.request("POST", f"{MAPS}?fieldManager={MANAGER}", {"metadata": {"name": NAME}, "data": data})


def crd_uids(api: Api, names: Iterable[str]) -> dict[str, str]:
    items = (api.find(f"{CRDS}/{name}") for name in names)
    return {item["metadata"]["name"]: item["metadata"]["uid"] for item in items if item}


def crds_of_charts(api: Api) -> dict[str, str]:
    """Those that the uninstall of a HelmChart's release would delete."""
    names: list[str] = []
    for chart in charts.every(api):
        # The preflight has already warned of a release that cannot be read.
        with contextlib.suppress(Failure):
            release = charts.release_of(api, chart)
            names += release.crds if release else ()
    return crd_uids(api, names)
