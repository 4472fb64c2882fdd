"""Records or compares what the probe pods found, and removes them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..module_utils.rules.findings import Finding, refuse
from ..module_utils.rules.proofs import baselines, proofs
from ..module_utils.rules.proofs.proofs import Proof
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import baseline
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say


def _compare(recorded: baselines.Baseline, found: Sequence[Proof], waivers: Collection[str]) -> list[Finding]:
    """A node that has no room for a probe is not broken, so what could not be checked is only reported."""
    # Without a baseline, the nodes are compared with each other.
    usual = set() if recorded.passed else {check for each in found for check in each.dependable}
    verdicts = {each.node: recorded.judge(each, recorded.required_of(each.node, usual), waivers) for each in found}
    broken = {name: each for name, each in verdicts.items() if each and each.id == proofs.NOT_WORKING}
    return [*broken.values(), *proofs.notes(each for each in found if each.node not in broken)]


def judge(task: Task) -> Result:
    run, probing, task.waiter.subject = task.run, task.run.probing.read(), "cluster"
    troubles = list(dict.fromkeys(probing.troubles))
    if probing.probes is None:
        refuse(troubles)
        return {}
    baseline.keep_probes(task, probing.probes)
    probing.probes.remove(task.api)
    found = sorted((each for __, each in run.proofs.read()[probing.earlier :]), key=lambda x: x.node)
    if probing.moment == baseline.BEFORE:
        refuse(troubles)
        baseline.record(task, found)
        findings = proofs.notes(found)
    else:
        findings = _compare(probing.baseline, found, run.settings.waivers)
    say(proofs.summary(found))
    told = {each.key for each in run.findings.read()}
    task.warn([each for each in findings if not each.blocks and each.key not in told])
    refuse([*troubles, *findings])
    return {}


ActionModule = action(judge, "proof of all nodes")
