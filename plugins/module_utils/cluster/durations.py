"""Keeps what each kind of job last took in a ConfigMap."""

from __future__ import annotations

from dataclasses import asdict

from ..rules.plans.estimates import NAME, Durations
from .api import Api, Object
from .config_maps import ConfigMapRecord

RECORD = ConfigMapRecord(NAME, "durations.json")


def _jobs(item: Object | None) -> Object:
    return dict(RECORD.parse(item)["jobs"]) if item else {}


def read(api: Api, job: str) -> Durations:
    return Durations(**_jobs(api.find(RECORD.path)).get(job, {}))


def write(api: Api, job: str, durations: Durations) -> None:
    item = api.find(RECORD.path)
    RECORD.write(api, item, {"jobs": {**_jobs(item), job: asdict(durations)}})
