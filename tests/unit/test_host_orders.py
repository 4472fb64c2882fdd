"""What a host decides from its journal and its kept releases, before it touches the service."""

from dataclasses import replace

import pytest

from helpers.clusters import NEW, OLD
from plugins.module_utils.host import journal, previous, restart, restart_worker, rollback, staging
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts import Rollback
from plugins.module_utils.rules.versions import Version


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "FOLDER", tmp_path)
    for name in ("RESTART", "ROLLBACK", "RUN"):
        monkeypatch.setattr(journal, name, tmp_path / name)
    return Installation(
        "agent", tmp_path / "bin/rke2", tmp_path / "unit", {"node-name": "one", "data-dir": str(tmp_path)}
    )


def wanted(name):
    return Rollback(name, "backup", "server-1", OLD, "agent")


def keep(installed, *releases):
    for release in releases:
        program = previous.place(installed, Version.parse(release), installed.program)
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\necho rke2 version {release}\n")
        program.chmod(0o755)


def test_only_an_agent_can_be_put_back_after_the_new_release_has_run(agent):
    keep(agent, OLD)
    again = journal.Restart(NEW, OLD, "agent", "rerun", "sum", baseline="")
    assert restart_worker.no_way_back(agent, again) is None
    assert "may have written" in restart_worker.no_way_back(replace(agent, role="server"), again).problem


def test_the_release_before_stays_although_no_run_made_the_restart(agent):
    keep(agent, "v1.31.4+rke2r1", OLD)
    journal.Restart(OLD, "v1.31.4+rke2r1", "agent", "last year", "sum").enter(journal.DONE)
    staging.Staging(agent, Version.parse(NEW)).tidy()
    assert previous.releases(agent) == [OLD]


def test_the_restart_of_an_earlier_upgrade_is_not_undone(agent):
    journal.Restart(OLD, "v1.31.4+rke2r1", "agent", "last year", "sum", baseline="kept").enter(journal.DONE)
    before = journal.last_restart()
    with pytest.raises(Failure, match="no run has restarted it into"):
        restart.put_back(agent, Version.parse(NEW), "today", "")
    assert journal.last_restart() == before


def test_a_rollback_that_stalled_after_its_plan_cannot_begin_over_another(agent):
    assert rollback.begin(agent, wanted("second"), "", "quick run")
    with pytest.raises(Failure, match="Another rollback has begun"):
        rollback.begin(agent, wanted("first"), "", "stalled run")
    assert journal.rollback().id == "second"
    journal.require_admitted("quick run")


def test_a_resumed_rollback_keeps_its_progress_and_shuts_the_former_run_out(agent):
    rollback.begin(agent, wanted("only"), "", "former run")
    journal.advance(journal.rollback(), Rollback.STOPPED)
    assert not rollback.begin(agent, wanted("only"), "only", "next run")
    assert journal.rollback().state == Rollback.STOPPED
    with pytest.raises(Failure, match="lock-lost"):
        rollback.reach(agent, Rollback.STARTED, "attempt", "former run")
