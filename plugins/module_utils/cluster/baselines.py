"""Keeps the baseline in a ConfigMap, and reads the CRDs that belong in it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import asdict

from ..rules.findings import Failure
from ..rules.proofs.baselines import NAME, Baseline
from . import charts
from .api import Api, Object
from .config_maps import ConfigMapRecord

RECORD = ConfigMapRecord(NAME, "baseline.json")
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def _parse(item: Object | None) -> Baseline:
    return Baseline() if item is None else Baseline(**RECORD.parse(item))


def read(api: Api) -> Baseline:
    return _parse(api.find(RECORD.path))


def update(api: Api, decide: Callable[[Baseline], Baseline]) -> None:
    item = api.find(RECORD.path)
    earlier = _parse(item)
    decided = decide(earlier)
    if decided != earlier:
        RECORD.write(api, item, asdict(decided))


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
