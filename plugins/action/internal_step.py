"""Runs the playbook's internal steps on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.run import Run
from ..plugin_utils.steps import (
    addons,
    backup,
    beginning,
    cluster_proof,
    diagnostics,
    discovery,
    halting,
    hooks,
    locking,
    node,
    planning,
    report,
    resuming,
    reverting,
    rollback,
    rollback_plan,
    staging,
    starts,
    status,
    verification,
)

STEPS: dict[str, Step] = {
    "begin": beginning.begin,
    "discovery": discovery.discover,
    "identification": discovery.identify,
    "resume": resuming.resume,
    "return to service": reverting.return_with_api,
    "start check": starts.foresee,
    "status": status.show,
    "credentials": discovery.credentials,
    "preflight": planning.plan,
    "lock": locking.take_lock,
    "staging": staging.stage,
    "probes": cluster_proof.start,
    "probe": cluster_proof.probe,
    "proof of all nodes": cluster_proof.judge,
    "backup": backup.back_up,
    "gate": node.claim,
    "recheck": node.recheck,
    "start": node.ready,
    "soak": node.soak,
    "recovery": node.release,
    "hook": hooks.enter,
    "hook end": hooks.leave,
    "check": verification.audit,
    "halt": halting.halt,
    "undo": halting.undo,
    "add-ons": addons.prove_after_servers,
    "add-ons again": addons.prove_all,
    "verification": verification.verify,
    "tidying": staging.tidy,
    "watch": locking.watch_host,
    "rollback plan": rollback_plan.plan,
    "backup check": rollback_plan.check_backup,
    "rollback lock": rollback_plan.take_lock,
    "rollback journal": rollback.begin,
    "shutdown": rollback.stop_workloads,
    "stop": rollback.stop,
    "restore and start": rollback.start,
    "cluster recovery": rollback.recover,
    "closing": rollback.close,
    "logs": diagnostics.save_logs,
    "report": report.finish,
    "sign-off": report.sign_off,
}
# These open a play that reports an earlier play's failure, so that the playbook ends there.
OPENERS = ("identification", "add-ons", "add-ons again")


class ActionModule(Action):
    MODULE = "internal_step"

    def choose(self) -> tuple[str, Step]:
        name = str(self._task.args["step"])
        run = Run.current()
        return name, halting.pass_on if name in OPENERS and run and run.failed else STEPS[name]
