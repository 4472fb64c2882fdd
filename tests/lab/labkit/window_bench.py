"""Times six agents with slow pods, one at a time and three at once. See docs/performance.md."""

from __future__ import annotations

from datetime import datetime
from statistics import median

from . import bench, cluster, kube
from .places import WORKLOAD_IMAGE, nodes

AGENTS, STOP_SECONDS, WINDOWS = 6, 10, (1, 3)


def _boot() -> None:
    """Each agent has a pod that can run nowhere else, so every drain meets one and every return waits for one."""
    cluster.up(1, AGENTS, bench.OLD)
    command = ["sh", "-c", f"trap 'sleep {STOP_SECONDS}; exit' TERM; sleep 36000 & wait"]
    for node in nodes()[1:]:
        container, labels = {"name": "main", "image": WORKLOAD_IMAGE, "command": command}, {"app": node.name}
        pod = {"containers": [container], "nodeSelector": {"kubernetes.io/hostname": node.name}}
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
        kube.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": node.name}, "spec": spec})
    kube.kubectl("rollout", "status", "deployment")


def _over_the_agents(run: bench.Measurement) -> float:
    """From the first agent's gate to the last one's return."""
    own = [step for step in run.steps if str(step["subject"]).startswith("agent")]
    starts = [(step, datetime.fromisoformat(str(step["started"])).timestamp()) for step in own]
    end = max(start + float(str(step["seconds"])) for step, start in starts if step["step"] == "release")
    return end - min(start for step, start in starts if step["step"] == "gate")


def compare(runs: int) -> None:
    results: dict[int, list[bench.Measurement]] = {width: [] for width in WINDOWS}
    for number in range(1, runs + 1):
        for width, found in results.items():
            command = f"{bench.UPGRADE} -e evenkeel_max_unavailable={width} -e evenkeel_allow_downtime=true"
            found.append(bench.measure(f"window-{width}-run-{number}", command, _boot, width))
    seconds = {width: list(map(_over_the_agents, found)) for width, found in results.items()}
    rows = [
        (
            width,
            bench.spread(seconds[width]),
            max(len(each.verdict.most_out) for each in found),
            f"{sum(each.verdict.safe for each in found)} of {runs}",
        )
        for width, found in results.items()
    ]
    print(f"{AGENTS} agents whose pods take {STOP_SECONDS}s to stop, medians of {runs}, on {bench.hardware()}.")
    print(bench.table([("window", "over the agents", "most out", "safe runs"), *rows]))
    print(f"speed-up={median(seconds[WINDOWS[0]]) / median(seconds[WINDOWS[-1]]):.2f}")
