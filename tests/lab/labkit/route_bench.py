"""Times a route of two hops against two separate upgrades. See docs/performance.md."""

from __future__ import annotations

import tempfile
from pathlib import Path
from statistics import median

from . import bench, cluster, release, sample_app

AGENTS, OLD, HOP, NEW = 6, "v1.31.4+rke2r1", "v1.32.3+rke2r1", "v1.33.4+rke2r1"


def _boot() -> None:
    cluster.up(1, AGENTS, OLD)
    sample_app.deploy()


def _row(name: str, runs: list[bench.Measurement]) -> tuple[object, ...]:
    restarts = max((each.verdict.restarts for each in runs), key=lambda counts: counts.total())
    failed = f"{sum(x.verdict.failed_requests for x in runs)} of {sum(x.verdict.requests for x in runs)}"
    safe = f"{sum(each.verdict.safe for each in runs)} of {len(runs)}"
    server = restarts["server-1"]
    return name, bench.spread([each.seconds for each in runs]), server, restarts.total() - server, failed, safe


def compare(runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for each in (HOP, NEW):
            Path(folder, each).symlink_to(release.folder_of(each))
        upgrade = f'ansible-playbook -i "$LAB_INVENTORY" evenkeel.cluster.upgrade -e evenkeel_artifacts={folder}'
        first, second = (f"{upgrade} -e evenkeel_version={each}" for each in (HOP, NEW))
        commands = {"route": second, "separate": f"{first} && {second}"}
        results: dict[str, list[bench.Measurement]] = {name: [] for name in commands}
        for number in range(1, runs + 1):
            for name, command in commands.items():
                results[name].append(bench.measure(f"{name}-run-{number}", command, _boot, target=NEW))
    head = ("", "total", "restarts of the server", "restarts of agents", "failed requests", "safe runs")
    print(f"One server and {AGENTS} agents from {OLD} to {NEW}, medians of {runs}, on {bench.hardware()}.")
    print(bench.table([head, *(_row(name, found) for name, found in results.items())]))
    route, separate = (median(each.seconds for each in found) for found in results.values())
    print(f"ratio={route / separate:.2f}")
