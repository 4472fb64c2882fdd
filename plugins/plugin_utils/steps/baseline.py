"""What the three modules of the proof of all nodes share: the probes, and the baseline in its ConfigMap."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...module_utils.cluster import baselines as stored
from ...module_utils.cluster import probes
from ...module_utils.cluster.api import now
from ...module_utils.cluster.probes import Probes
from ...module_utils.rules.plans import plans
from ...module_utils.rules.proofs import baselines
from ...module_utils.rules.proofs.baselines import Baseline
from ...module_utils.rules.proofs.proofs import Proof
from ..task import Task

# The report's names for the two moments.
BEFORE, AFTER = "baseline", "all-nodes"


def read(task: Task) -> Baseline:
    return task.waiter.until("reading the baseline", partial(stored.read, task.api))


def keep_probes(task: Task, shared: Probes) -> None:
    """Kubernetes removes them soon after the last task that wanted them."""
    task.keep_lock(check_now=False)
    shared.renew(task.api)
    task.waiter.every(probes.RENEW_SECONDS, partial(shared.renew, task.api))


def record(task: Task, found: Sequence[Proof]) -> None:
    has_charts = plans.upgrades_a_server(task.run.entries)
    crds = task.waiter.until("reading the charts' CRDs", partial(stored.crds_of_charts, task.api)) if has_charts else {}

    def decide(earlier: Baseline) -> Baseline:
        task.change_lock()
        return baselines.begin(earlier, task.run.kind.name, f"{now()[:19]}Z", found, crds)

    task.waiter.until("recording the baseline", partial(stored.update, task.api, decide))


def close(task: Task) -> None:
    """From now on, the next job takes a baseline of its own."""

    def decide(baseline: Baseline) -> Baseline:
        task.change_lock()
        return baselines.finish(baseline, task.run.kind.name)

    if task.run.locked:
        task.waiter.until("closing the baseline", partial(stored.update, task.api, decide))
