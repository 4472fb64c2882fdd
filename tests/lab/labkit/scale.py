"""Times the playbooks on a crowded apiserver, and with as many hosts. See docs/performance.md."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from . import bench, cluster, crowd, network, release, traps
from .bench import NEW, OLD
from .places import INVENTORY, LAB, RESULTS
from .support import LabError, say

FOLDER = RESULTS / "scale"
# Parts of the names of tasks, and the name of a play.
READING, START_CHECK = "Read each host", "would start again"
PROOF, NODE_PLAY = "probe pod", "Restart the agents"
CHECKS = ("reaches-pod", "reached-by-pod", "api-service", "cluster-dns")


@dataclass
class Timing:
    """Seconds by play and task. `memory` is that of the largest process."""

    seconds: Counter[tuple[str, str]] = field(default_factory=Counter)
    memory: float = 0
    lock_bytes: int = 0

    def of(self, *plays: str, task: str = "") -> float:
        return sum(x for (play, name), x in self.seconds.items() if task in name and (not plays or play in plays))


def _start(*words: str) -> subprocess.Popen[str]:
    extras = {"LAB_REPLAY": str(FOLDER), "ANSIBLE_CONNECTION_PLUGINS": str(LAB / "connections")}
    with network.inside():
        return subprocess.Popen(
            [words[0], f"--inventory={INVENTORY}", f"--inventory={FOLDER / 'crowd.yml'}", *words[1:]],
            cwd=FOLDER,
            env={**cluster.environment(), **extras},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def _play(name: str, **variables: object) -> Timing:
    given = json.dumps({f"evenkeel_{key}": str(value) for key, value in variables.items()})
    process, timing, log = _start("ansible-playbook", name, "-e", given), Timing(), FOLDER / f"{name}.log"
    play, task, since = "", "", time.monotonic()
    assert process.stdout
    with process.stdout, log.open("w", buffering=1) as file:
        for line in process.stdout:
            file.write(line)
            if title := re.match(r"(PLAY|TASK) (?:\[(.*)\]|RECAP)", line):
                timing.seconds[play, task] += time.monotonic() - since  # type: ignore[assignment]
                play, task = (title[2], "") if title[1] == "PLAY" else (play, title[2])
                since = time.monotonic()
                if play == NODE_PLAY:
                    timing.lock_bytes = max(timing.lock_bytes, len(json.dumps(traps.lease())))
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode, timing.memory = status, usage.ru_maxrss * 1024 / 1e6
    if status:
        raise LabError(f"{name} failed. See {log}.")
    return timing


def _write_inventory(size: int) -> None:
    hosts = {crowd.name_of(number): None for number in range(size)}
    group = {"hosts": hosts, "vars": {"ansible_connection": "lab_replay", "ansible_pipelining": True}}
    (FOLDER / "crowd.yml").write_text(yaml.safe_dump({"crowd": group}))


def _ask(operation: str, **options: object) -> dict[str, Any]:
    arguments = json.dumps({"operation": operation, **options})
    said = _start("ansible", "agent-1", "-m", "evenkeel.cluster._host", "-a", arguments).communicate()
    return dict(json.loads(said[0].partition("=> ")[2]))


def prepare() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    cluster.up(1, 1, OLD)
    crowd.make_room()
    _write_inventory(0)
    sources = _ask("sources")
    known = {"fingerprint": sources["sources"]["fingerprint"], "settings": {}, "questions": {}}
    said = {**_ask("start_conditions", known=known), **_ask("inspect", known=known, arguments={"asks_os": False})}
    # One answer serves every call, those about a probe pod too.
    probed = {"answers": True, "outcomes": {check: {"state": "passed"} for check in CHECKS}}
    (FOLDER / "answer.json").write_text(json.dumps({**said, **probed}))
    ping = {"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": None}]}
    (FOLDER / "ping.yml").write_text(yaml.safe_dump([ping]))


def measure(size: int) -> dict[str, float]:
    _write_inventory(size)
    ping = _play("ping.yml")
    (FOLDER / "sent").unlink()
    preflight = _play("evenkeel.cluster.preflight", version=NEW, artifacts=release.folder_of(NEW))
    with crowd.starting_pods():
        verify = _play("evenkeel.cluster.verify")
        reboot = _play("evenkeel.cluster.reboot", reboot="restart-only", node_selector="kubernetes.io/hostname=agent-1")
    reading = preflight.of(task=READING) + preflight.of(task=START_CHECK)
    return {
        "preflight and plan, cluster side (s)": preflight.of() - reading,
        "one node's gates (s)": reboot.of(NODE_PLAY) - reboot.of(NODE_PLAY, task="killall"),
        "verify, cluster side (s)": verify.of() - verify.of(task=READING) - verify.of(task=PROOF),
        "the proof of every node (s)": verify.of(task=PROOF),
        "largest process (MB)": max(each.memory for each in (preflight, verify, reboot)),
        "the lock (bytes)": reboot.lock_bytes,
        "reading every host (s)": reading,
        "Ansible alone: a ping of every host (s)": ping.of(),
        "Ansible alone: largest process (MB)": ping.memory,
        "most sent to a host by a task (kB)": max(map(int, (FOLDER / "sent").read_text().split())) / 1000,
    }


def compare(sizes: Sequence[int] = (100, 1000)) -> list[dict[str, float]]:
    cluster.require_none_running()
    release.folder_of(NEW)
    results = []
    try:
        prepare()
        for before, size in zip((0, *sizes), sizes, strict=False):
            say(f"Filling the apiserver with {size} Nodes")
            crowd.fill(range(before, size), OLD)
            results.append(measure(size))
    finally:
        cluster.down()
    rows = [
        [key, *(f"{each[key]:.1f}" for each in results), f"{results[-1][key] / results[0][key]:.1f}"]
        for key in results[0]
    ]
    print(f"On {bench.hardware()}. The output is in {FOLDER}.")
    print(bench.table([["", *(f"{size} Nodes" for size in sizes), "growth"], *rows]))
    return results
