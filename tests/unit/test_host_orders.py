"""What a host decides from its journal and its kept releases, before it touches the service."""

import contextlib
import json
from dataclasses import replace

import pytest

from helpers.clusters import NEW, OLD
from plugins.module_utils.host import (
    journal,
    previous,
    restart,
    restart_worker,
    reverts,
    rollback,
    staging,
    system,
    watchdog,
)
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts.hosts import Rollback
from plugins.module_utils.rules.releases.versions import Version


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


def test_only_an_agent_can_be_reverted_after_the_new_release_has_run(agent):
    keep(agent, OLD)
    again = journal.Restart(NEW, OLD, "agent", "rerun", "sum", baseline="")
    assert reverts.obstacle(agent, again) is None
    assert "may have written" in reverts.obstacle(replace(agent, role="server"), again).problem


@pytest.mark.parametrize(
    ("written", "is_safe"),
    [("etcd/config", True), ("etcd/name", True), ("etcd/member/wal/0.wal", False), ("state.db-wal", False)],
)
def test_a_server_is_judged_by_the_datastores_own_files(agent, written, is_safe):
    server = replace(agent, role="server")
    keep(server, OLD)
    (server.db / "etcd/member/wal").mkdir(parents=True)
    last = journal.Restart(NEW, OLD, "server", "a", "sum", baseline=reverts.fingerprint(server))
    (server.db / written).write_text("new")
    assert (reverts.obstacle(server, last) is None) == is_safe


@pytest.mark.usefixtures("agent")
def test_a_journal_of_the_released_format_opens_whole_and_no_older_one_does():
    stored = {"target": NEW, "previous": OLD, "role": "agent", "attempt": "a", "tarball": "t", "state": "swapped"}
    stored |= {"findings": [], "baseline": "b", "puts_back": False, "keeps_pods": True, "boot": "c", "round": "d"}
    journal.RESTART.write_text(json.dumps({"format": 4, **stored}))
    assert vars(journal.last_restart()) == {**stored, "job": "reboot", "old_certificates": [], "had_expired": False}
    journal.RESTART.write_text(json.dumps({"format": 3, **stored}))
    with pytest.raises(Failure, match="record-unreadable"):
        journal.last_restart()


def test_a_revert_takes_away_the_charts_that_only_the_newer_release_has(agent):
    charts = {"v1.32.3-rke2r1-ab": ["cni"], "v1.33.4-rke2r1-cd": ["cni", "new"]}
    paths = [f"data/{folder}/charts/{name}.yaml" for folder, names in charts.items() for name in names]
    for path in [*paths, *(f"server/manifests/{name}.yaml" for name in ("cni", "new", "mine"))]:
        (agent.data / path).parent.mkdir(parents=True, exist_ok=True)
        (agent.data / path).touch()
    previous.install(agent, Version.parse(OLD))
    assert sorted(path.stem for path in (agent.data / "server/manifests").iterdir()) == ["cni", "mine"]


class TestTheWatchdog:
    @pytest.fixture
    def look(self, agent, monkeypatch):
        """Return the orders that one look gives, for a service in a plain crash loop."""
        orders, unit = [], {"ActiveState": "activating", "SubState": "auto-restart", "NRestarts": "5", "Job": ""}
        keep(agent, OLD)
        monkeypatch.setattr(
            system, "unit", lambda _: {**unit, "ActiveEnterTimestampMonotonic": "0", "InvocationID": ""}
        )
        monkeypatch.setattr(system, "start_unit", lambda _: orders.append("start"))
        monkeypatch.setattr(restart_worker, "launch", lambda _, back: orders.append(back.target))
        monkeypatch.setattr(journal, "HEARTBEAT", agent.data / "heartbeat")

        def once(state=journal.STARTED, role="agent", **more):
            journal.Restart(NEW, OLD, role, "a", "sum", **more).enter(state)
            with contextlib.suppress(watchdog._Over):
                watchdog._Watch(replace(agent, role=role), "a", 900).look()
            return orders

        return once

    def test_it_reverts_a_crash_loop(self, look):
        assert look() == [OLD]

    def test_it_leaves_that_to_a_controller_that_is_alive(self, look):
        journal.show_life("a run")
        assert look() == []

    def test_it_never_kills_the_pods_of_a_node_that_is_done(self, look):
        assert look(journal.DONE) == []

    def test_it_does_not_revert_a_server_whose_datastore_has_changed(self, look):
        assert look(role="server", baseline="another") == ["start"]

    def test_it_reverts_a_restart_that_died_before_its_reboot(self, look):
        assert look(journal.KILLED, boot=system.boot_id()) == [OLD]


def test_a_newer_release_stays_staged_when_an_upgrade_is_given_up(agent):
    newer = staging.Staging(agent, Version.parse(NEW)).folder
    newer.mkdir(parents=True)
    staging.Staging(agent, Version.parse(OLD)).tidy(Version.parse(OLD))
    assert newer.exists()


def test_the_release_before_stays_although_no_run_made_the_restart(agent):
    keep(agent, "v1.31.4+rke2r1", OLD)
    journal.Restart(OLD, "v1.31.4+rke2r1", "agent", "last year", "sum").enter(journal.DONE)
    staging.Staging(agent, Version.parse(NEW)).tidy(Version.parse(NEW))
    assert previous.releases(agent) == [OLD]


def test_after_a_route_each_hops_release_can_be_restored_with_the_archives_that_it_needs(agent):
    origin, stem = "v1.31.4+rke2r1", "rke2-images.linux-amd64"
    keep(agent, "v1.30.3+rke2r1", origin, OLD)
    agent.images.mkdir(parents=True)
    agent.program.parent.mkdir()
    for tag in ("", ".v1.32.3-rke2r1", ".v1.33.4-rke2r1"):
        (agent.images / f"{stem}{tag}.tar.zst").touch()
    staging.Staging(agent, Version.parse(NEW)).tidy(Version.parse(origin))
    assert (previous.releases(agent), len(list(agent.images.iterdir()))) == ([origin, OLD], 1)

    previous.install(agent, Version.parse(origin))
    previous.drop_newer(agent, Version.parse(OLD))
    assert sorted(path.name for path in agent.images.iterdir()) == [f"{stem}.tar.zst", f"{stem}.v1.32.3-rke2r1.tar.zst"]


@pytest.mark.usefixtures("agent")
def test_a_rollbacks_journal_of_the_released_format_opens_whole():
    stored = {"id": "a", "backup": "b", "restorer": "c", "release": OLD, "role": "agent", "state": "stopped"}
    stored |= {"attempt": "d", "findings": [], "number": 2}
    journal.ROLLBACK.write_text(json.dumps({"format": 1, **stored}))
    assert vars(journal.rollback()) == {**stored, "servers_release": ""}


def test_the_restart_of_an_earlier_upgrade_is_not_undone(agent):
    journal.Restart(OLD, "v1.31.4+rke2r1", "agent", "last year", "sum", baseline="kept").enter(journal.DONE)
    before = journal.last_restart()
    with pytest.raises(Failure, match="no run has restarted it into"):
        restart.revert(agent, restart.Request(Version.parse(NEW), "today", ""))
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
