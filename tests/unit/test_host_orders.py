"""The orders that a host refuses by its journal alone, before it touches the service."""

import pytest

from helpers.clusters import NEW, OLD
from plugins.module_utils.host import journal, restart, rollback
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts import Rollback
from plugins.module_utils.rules.versions import Version


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "FOLDER", tmp_path)
    for name in ("RESTART", "ROLLBACK", "RUN"):
        monkeypatch.setattr(journal, name, tmp_path / name)
    return Installation("agent", tmp_path / "bin/rke2", tmp_path / "unit", {"node-name": "one"})


def wanted(name):
    return Rollback(name, "backup", "server-1", OLD, "agent")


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
