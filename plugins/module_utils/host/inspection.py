"""Reads what the preflight wants to know of this host. It changes nothing."""

from __future__ import annotations

import contextlib
import json
import os
import re
from dataclasses import replace
from pathlib import Path

from ..rules import formats
from ..rules.config.host_settings import HAS_TOKEN
from ..rules.findings import Trouble
from ..rules.hosts import backups, disks
from ..rules.hosts.hosts import Host
from ..rules.hosts.inspections import Disk, Inspection
from ..rules.plans import taken_out
from ..rules.plans.taken_out import TakenOut
from . import backup, charts, empty_dirs, etcd, facts, journal, previous, reverts, staging, system
from .installation import Installation

DATASTORES = {backups.ETCD: "etcd/member/snap/db", backups.SQLITE: "state.db*"}
_DEPRECATED = re.compile(r"^apiserver_requested_deprecated_apis\{(.*)\} 1$", re.MULTILINE)


def _disks(installed: Installation) -> dict[str, Disk]:
    found = {}
    for use, path in {
        disks.STORE: installed.store,
        disks.IMAGES: installed.data / "agent/containerd",
        disks.PROGRAMS: installed.program.parent,
        disks.KUBELET: installed.kubelet,
    }.items():
        folder = next(each for each in (path, *path.parents) if each.exists())
        space = os.statvfs(folder)
        size, free = space.f_blocks * space.f_frsize, space.f_bavail * space.f_frsize
        found[use] = Disk(str(folder), folder.stat().st_dev, size, free)
    return found


def _taken_out(installed: Installation) -> list[TakenOut]:
    """The controller needs these before it has access to the API, as such a host may be switched off."""
    items = json.loads(facts.ask_apiserver(installed, f"/api/v1/nodes?labelSelector={taken_out.KEY}"))["items"]
    texts = filter(None, (item["metadata"].get("annotations", {}).get(taken_out.KEY) for item in items))
    return [TakenOut(**formats.load(text, f"The annotation {taken_out.KEY}")) for text in texts]


def _newer_config(installed: Installation) -> list[str]:
    unit, started = system.unit(installed.unit), system.started_at(installed.unit)
    files = [*installed.config_files, *Path(installed.distribution.config).glob("registries.yaml")]
    return [str(path) for path in files if unit["MainPID"] != "0" and path.stat().st_mtime > started]


def _manager(installed: Installation) -> str:
    if Path("/etc/harvester-release.yaml").exists():
        return "Harvester"
    provisioned = any(path.name == "50-rancher.yaml" for path in installed.config_files)
    # A cluster that has left Rancher keeps that file, but not the agent that would rewrite it.
    agent = system.unit("rancher-system-agent.service")
    at_work = agent["ActiveState"] in ("active", "activating") or agent["UnitFileState"] == "enabled"
    return "Rancher" if at_work or (provisioned and Path("/etc/rancher/agent").exists()) else ""


def deprecated_apis(metrics: str) -> dict[str, str]:
    found = {}
    for line in _DEPRECATED.findall(metrics):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', line))
        if re.fullmatch(r"\d+\.\d+", labels.get("removed_release", "")):
            name = "/".join(filter(None, map(labels.get, ("group", "version", "resource"))))
            found[name] = labels["removed_release"]
    return found


def _why_no_revert(installed: Installation) -> str:
    last = journal.last_restart()
    return reverts.why_not(installed, last) if last and last.state != journal.DONE else ""


def read(installed: Installation) -> Host:
    host, deprecated, bundled, manifests, out = facts.describe(installed), {}, [], [], []
    if host.serves_api:
        with contextlib.suppress(OSError, Trouble):
            bundled = [each.name for each in charts.enabled(installed)]
            manifests = charts.packaged(installed)
        with contextlib.suppress(OSError):
            deprecated = deprecated_apis(facts.ask_apiserver(installed, "/metrics"))
            out = _taken_out(installed)
    held = installed.db.glob(DATASTORES[host.datastore]) if host.datastore in DATASTORES else ()
    inspection = Inspection(
        disks=_disks(installed),
        datastore_size=sum(path.stat().st_size for path in held),
        settings=installed.settings,
        newer_config=_newer_config(installed),
        manager=_manager(installed),
        deprecated=deprecated,
        charts=bundled,
        staged=[path.parts[-3] for path in installed.store.glob("*/staged/tried")],
        kept=previous.releases(installed),
        backups=backup.kept(installed),
        manifests=manifests,
        has_token=installed.is_set(HAS_TOKEN),
        channels=staging.channels(installed),
        read_only=staging.read_only(installed),
        empty_dirs=empty_dirs.read(installed),
        why_no_revert=_why_no_revert(installed),
        taken_out=out,
    )
    member = host.etcd
    if member and member.voters:
        member = etcd.with_troubles(installed.data, etcd.with_peers(installed, member))
    return replace(host, etcd=member, inspection=inspection)
