"""Times the collection, a plain script and any other command, each on fresh labs. See docs/performance.md."""

from __future__ import annotations

import json
import os
import platform
import shlex
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from . import cgroups, cluster, kube, machine, network, release, sample_app
from .observer import Observer, Verdict
from .places import INVENTORY, LAB, RESULTS, SSH_KEY, STATE, nodes
from .support import LabError, say

OLD, NEW = "v1.32.2+rke2r1", "v1.32.3+rke2r1"
OURS, STAGED, BASELINE = "evenkeel", "evenkeel-staged", "baseline"
UPGRADE = (
    'ansible-playbook -i "$LAB_INVENTORY" evenkeel.cluster.upgrade'
    ' -e evenkeel_version="$LAB_VERSION" -e evenkeel_artifacts="$LAB_ARTIFACTS"'
)
STAGE = UPGRADE.replace("cluster.upgrade", "cluster.stage")
SCRIPT = shlex.quote(str(LAB / "bench/baseline"))


@dataclass(frozen=True)
class Measurement:
    seconds: float
    verdict: Verdict
    folder: Path

    @property
    def cordoned(self) -> float:
        """The mean of all nodes, so that a tool which cordons none has a figure too."""
        return mean(self.verdict.cordoned_seconds[name] for name in self.verdict.versions)

    @property
    def steps(self) -> list[dict[str, object]]:
        return list(json.loads((self.folder / "evenkeel-report/report.json").read_text())["steps"])


def hardware() -> str:
    facts = dict(line.partition(":")[::2] for line in Path("/proc/cpuinfo").read_text().replace("\t", "").splitlines())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = facts.get("model name", platform.machine()).strip()
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB, cgroup v{cgroups.version()}"


def _environment() -> dict[str, str]:
    shared = ["-o", "ControlMaster=auto", "-o", "ControlPersist=60s", "-o", f"ControlPath={STATE}/ssh/%h"]
    (STATE / "ssh").mkdir(exist_ok=True)
    return {
        **cluster.environment(),
        "KUBECONFIG": str(kube.KUBECONFIG),
        "KUBECACHEDIR": str(STATE / "kubectl-cache"),
        "LAB_INVENTORY": str(INVENTORY),
        "LAB_VERSION": NEW,
        "LAB_ARTIFACTS": str(release.folder_of(NEW)),
        "LAB_NODES": " ".join(f"{node.name}={node.address}" for node in nodes()),
        "LAB_SSH_OPTIONS": " ".join(["-F", "none", "-i", str(SSH_KEY), *machine.SSH_OPTIONS, *shared]),
    }


def _call(command: str, folder: Path, environment: Mapping[str, str]) -> int:
    with (folder / "output.log").open("w") as log, network.inside():
        words = ["sh", "-c", command]
        return subprocess.call(words, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def measure(label: str, command: str, prepare: Callable[[], None], most_out: int = 1, target: str = NEW) -> Measurement:
    """`prepare` boots a lab on the old release. A command that leaves a node behind has no time."""
    cluster.require_none_running()
    folder = RESULTS / label
    folder.mkdir(parents=True, exist_ok=True)
    try:
        prepare()
        environment = _environment()
        # What the boot wrote would otherwise be flushed on the command's time.
        os.sync()
        with Observer(most_out) as observer:
            began = time.monotonic()
            status = _call(command, folder, environment)
            seconds = time.monotonic() - began
    finally:
        cluster.down()
    if status or set(observer.verdict.versions.values()) != {target}:
        raise LabError(f"{label} exited with {status}. See {folder / 'output.log'}.\n{observer.verdict}")
    measured = Measurement(seconds, observer.verdict, folder)
    each = ", ".join(f"{name} {time:.0f}s" for name, time in observer.verdict.cordoned_seconds.items())
    say(f"{label}: {seconds:.0f}s, {'SAFE' if observer.verdict.safe else 'UNSAFE'}; cordoned: {each or 'none'}")
    return measured


def table(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows)


def spread(values: Sequence[float]) -> str:
    return f"{median(values):.1f}s ({min(values):.1f}-{max(values):.1f})"


def summary(results: Mapping[str, Sequence[Measurement]]) -> str:
    """Times are medians. The observer's figures are the worst of any run."""
    total = {name: median(each.seconds for each in runs) for name, runs in results.items()}
    cordoned = {name: median(each.cordoned for each in runs) for name, runs in results.items()}
    observed = ("failed requests", "evictions", "of one pod", "most out", "fewest etcd", "fewest pods", "safe runs")
    rows: list[Sequence[object]] = [("", "total", "ratio", "cordoned per node", "ratio", *observed)]
    for name, runs in results.items():
        verdicts = [each.verdict for each in runs]
        rows.append(
            (
                name,
                spread([each.seconds for each in runs]),
                f"{total[name] / total[BASELINE]:.2f}",
                spread([each.cordoned for each in runs]),
                f"{cordoned[name] / cordoned[BASELINE]:.2f}",
                max(each.failed_requests for each in verdicts),
                max(each.evictions.total() for each in verdicts),
                max(max(each.evictions.values(), default=0) for each in verdicts),
                max(len(each.most_out) for each in verdicts),
                min(each.fewest_members for each in verdicts),
                min(each.fewest_serving or 0 for each in verdicts),
                f"{sum(each.safe for each in verdicts)} of {len(verdicts)}",
            )
        )
    last = f"ratio total={total[OURS] / total[BASELINE]:.2f} cordoned={cordoned[OURS] / cordoned[BASELINE]:.2f}"
    return f"{table(rows)}\n{last} staged={total[STAGED] / total[BASELINE]:.2f}"


def _profile(row: str, runs: Sequence[Measurement]) -> str:
    """Of the run of median length. Hosts that stage or tidy side by side count once."""
    middle, spent = sorted(runs, key=lambda each: each.seconds)[len(runs) // 2], Counter[str]()
    for step in middle.steps:
        name, seconds = str(step["step"]), float(str(step["seconds"]))
        together = name in ("staging", "tidying", "discovery", "backup")
        spent[name] = max(spent[name], seconds) if together else spent[name] + seconds  # type: ignore[assignment]
    parts = [f"{name} {seconds:.0f}s" for name, seconds in spent.most_common()]
    return f"Where the time of {row} goes: {', '.join(parts)}, the rest {middle.seconds - spent.total():.0f}s."


def _boot() -> None:
    cluster.up(version=OLD)
    sample_app.deploy()


def _boot_and_stage() -> None:
    _boot()
    if _call(STAGE, RESULTS, _environment()):
        raise LabError(f"The staging has failed. See {RESULTS / 'output.log'}.")


def compare(runs: int, others: Sequence[str]) -> None:
    commands = {OURS: UPGRADE, STAGED: UPGRADE, BASELINE: SCRIPT}
    commands.update({f"other-{number}": command for number, command in enumerate(others, 1)})
    results: dict[str, list[Measurement]] = {name: [] for name in commands}
    for number in range(1, runs + 1):
        for name, command in commands.items():
            results[name].append(measure(f"{name}-run-{number}", command, _boot_and_stage if name == STAGED else _boot))
    print(f"{OLD} to {NEW}, medians of {runs}, on {hardware()}. Output and reports are in {RESULTS}.")
    print(*(f"{name}: {command}" for name, command in commands.items() if command in others), sep="\n", end="")
    print("", *(_profile(name, results[name]) for name in (OURS, STAGED)), "", summary(results), sep="\n")
