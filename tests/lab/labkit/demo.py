"""Runs a command under the observer, and the whole demonstration."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence

from . import cgroups, cluster, network, release, sample_app
from .observer import Observer, window_of
from .places import INVENTORY
from .support import say

TARGET = "v1.33.4+rke2r1"


def observe(command: Sequence[str]) -> int:
    environment = cluster.environment()
    with Observer(window_of(command)) as observer, network.inside():
        status = subprocess.run(command, env=environment, check=False).returncode
    print(observer.verdict, flush=True)
    return status or int(not observer.verdict.safe)


def demonstrate() -> int:
    cluster.require_none_running()
    try:
        say(f"Booting three servers and two agents on {cluster.DEFAULT_RELEASE} (cgroup v{cgroups.version()})")
        cluster.up(extras=["longhorn", "kubevirt"])
        sample_app.deploy()
        settings = ["-e", f"evenkeel_version={TARGET}", "-e", f"evenkeel_artifacts={release.folder_of(TARGET)}"]
        return observe(["ansible-playbook", "-i", str(INVENTORY), "evenkeel.cluster.upgrade", *settings])
    finally:
        cluster.down()
