"""When a backup is due, and what a host does with the datastores that the lab does not run."""

import json
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest

from helpers.clusters import NEW, OLD, found, inspected, limited, survey, with_host, with_node
from plugins.module_utils.host import backup, journal, previous, reverts, rollback_worker
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts.backups import Backup
from plugins.module_utils.rules.hosts.etcd import Member
from plugins.module_utils.rules.hosts.hosts import Rollback
from plugins.module_utils.rules.plans import plans
from plugins.module_utils.rules.releases.versions import Version

SERVERS = ["server-1", "server-2", "server-3"]
DOWN = {
    "restart_unfinished": True,
    "restart_previous": OLD,
    "running": "",
    "service_state": "activating",
    "etcd": Member("down", runs=False),
}


def backing_up(seen):
    return plans.to_back_up(seen, plans.make(seen))


def test_every_server_backs_up_whatever_the_limit():
    assert backing_up(limited(survey(), "server-2")) == SERVERS
    assert backing_up(with_host(survey(), "server-1", on_disk=NEW)) == SERVERS
    assert backing_up(with_host(survey(), "server-1", **DOWN)) == SERVERS[1:]


@pytest.mark.parametrize(
    "seen",
    [
        with_node(survey(), "server-1", version=NEW),
        with_host(survey(), "server-1", running=NEW),
        with_host(survey(), "server-1", on_disk=NEW, **DOWN),
        with_host(survey(version="v1.33.5+rke2r1"), "server-1", on_disk=NEW, **DOWN),
    ],
)
def test_no_backup_replaces_the_old_one_once_a_server_may_have_run_the_target(seen):
    assert backing_up(inspected(seen, "server-2", backups=[Backup("id", "then", NEW, {})])) == []


def test_a_cluster_that_someone_else_left_mixed_is_backed_up_but_not_one_with_our_node_out():
    done = {"on_disk": NEW, "running": NEW, "control_plane": {"kube-apiserver": "v1.33.4"}}
    assert backing_up(with_node(with_host(survey(), "server-1", **done), "server-1", version=NEW)) == SERVERS
    out = with_host(survey(), "server-1", on_disk=NEW, **DOWN)
    assert (backing_up(out), "backup-missing:datastore" in found(out, "warning")) == ([], True)


def test_a_restart_that_came_to_a_good_end_unwatched_does_not_bar_the_next_upgrades_backup():
    unwatched = {"on_disk": NEW, "running": NEW, "restart_unfinished": True, "restart_previous": OLD}
    assert backing_up(with_host(survey(version="v1.33.5+rke2r1"), "server-1", **unwatched)) == SERVERS


def test_an_external_datastore_needs_the_users_word():
    def external(**settings):
        return with_host(survey(1, 0, **settings), "server-1", datastore="external", etcd=None)

    assert found(external()) == ["backup-yours:datastore"]
    assert found(external(waivers=["backup-yours:datastore"])) == []


@pytest.mark.parametrize(("servers", "resumes"), [(1, True), (3, False)])
def test_a_restart_is_finished_without_the_lock_only_when_no_api_can_be_had(servers, resumes):
    assert bool(plans.stranded(with_host(survey(servers), "server-1", **DOWN).hosts)) == resumes


def test_a_release_that_never_started_is_no_stepping_stone():
    (host,) = with_host(survey(1, 0), "server-1", on_disk=NEW, **DOWN).hosts
    assert [each.id for each in host.obstacles(Version.parse("v1.34.3+rke2r1"))] == ["skipped-minor"]


@pytest.fixture
def server(tmp_path):
    settings = {"data-dir": str(tmp_path), "disable-etcd": "true", "node-name": "one"}
    installed = Installation("server", tmp_path / "bin/rke2", tmp_path / "unit", settings)
    installed.db.mkdir(parents=True)
    (tmp_path / "server/token").write_text("hunter2\n")
    return installed


def rows(path):
    with sqlite3.connect(path) as database:
        return database.execute("SELECT name FROM kine").fetchall()


def take(server, name="1", release=OLD):
    return backup.take(server, Backup(name, "noon", NEW, {"one": release}))


def test_sqlite_is_copied_whole_while_it_is_written_to_and_restored_without_what_came_later(server):
    live = sqlite3.connect(server.db / "state.db")
    live.executescript("PRAGMA journal_mode=WAL; CREATE TABLE kine(name); INSERT INTO kine VALUES ('before');")
    live.execute("INSERT INTO kine VALUES ('after')")
    made = take(server)
    live.commit()
    assert {path.stat().st_mode & 0o777 for path in Path(made.folder).iterdir()} == {0o600}
    assert sorted(path.name for path in Path(made.folder).iterdir()) == sorted(made.files)

    # As after a power cut in the middle of it.
    for _ in range(2):
        rollback_worker._restore(server, Rollback("r", made.id, "one", OLD, "server"))
    assert rows(server.db / "state.db") == [("before",)]
    assert rows(next(server.db.glob("sqlite-old-*/state.db"))) == [("before",), ("after",)]
    live.close()


def test_a_failed_backup_prunes_nothing_and_a_good_one_leaves_two(server):
    sqlite3.connect(server.db / "state.db").executescript("CREATE TABLE kine(name)").connection.close()
    for name in "321":
        take(server, name)
    (server.db / "state.db").write_text("not a database" * 100)
    with pytest.raises(Failure, match="backup-damaged"):
        take(server, "0")
    assert sorted(path.name for path in (server.store / "backups").iterdir()) == ["1", "2"]
    assert [each.id for each in backup.kept(server)] == ["1", "2"]


def test_the_last_backup_of_the_release_before_is_never_pruned(server):
    external = replace(server, settings={**server.settings, "datastore-endpoint": "postgres://db"})
    for name, release in zip("12345", [OLD, OLD, NEW, NEW, NEW], strict=True):
        take(external, name, release)
    assert sorted(path.name for path in (server.store / "backups").iterdir()) == ["2", "4", "5"]


def test_the_backup_of_each_hop_stays_until_another_upgrade(server):
    external = replace(server, settings={**server.settings, "datastore-endpoint": "postgres://db"})

    def take_for(name, minor, destination):
        releases = {"one": f"v1.{minor - 1}.1+rke2r1"}
        backup.take(external, Backup(name, "noon", f"v1.{minor}.1+rke2r1", releases, destination=destination))
        return sorted(path.name for path in (server.store / "backups").iterdir())

    for name, minor in zip("1234", [30, 30, 31, 32], strict=True):
        take_for(name, minor, "v1.33.1+rke2r1")
    assert take_for("5", 33, "v1.33.1+rke2r1") == ["2", "3", "4", "5"]
    assert take_for("6", 34, "v1.34.1+rke2r1") == ["5", "6"]


def test_a_backups_record_of_the_released_format_opens_whole(server):
    stored = {"id": "1", "taken": "noon", "target": NEW, "releases": {"one": OLD}, "addresses": {"one": ["a"]}}
    stored |= {"longhorn": True, "datastore": "sqlite", "size": 1, "sums": {"state.db": "ab"}}
    folder = server.store / "backups/1"
    folder.mkdir(parents=True)
    (folder / "backup.json").write_text(json.dumps({"format": 1, "folder": "", **stored}))
    (opened,) = backup.kept(server)
    assert (vars(opened), opened.leads_to) == ({**stored, "folder": str(folder), "destination": ""}, NEW)


def test_a_backup_is_not_restored_under_another_token(server):
    external = replace(server, settings={**server.settings, "datastore-endpoint": "postgres://db"})
    take(external)
    (server.data / "server/token").write_text("rotated")
    with pytest.raises(Failure, match="token is no longer"):
        backup.restorable(external, "1")


def test_a_snapshot_that_is_cut_off_or_changed_is_not_whole(tmp_path):
    for content in (b"", bytes(4096), bytes(4096 + 32)):
        (tmp_path / "snapshot").write_bytes(content)
        with pytest.raises(Failure, match="backup-damaged"):
            backup._check_snapshot(tmp_path / "snapshot")


@pytest.mark.parametrize("setting", [{"datastore-endpoint": "postgres://db"}, {"server": "https://two:9345"}])
def test_a_server_whose_datastore_is_elsewhere_is_never_reverted(server, setting, monkeypatch):
    elsewhere = replace(server, settings={**server.settings, **setting})
    restart = journal.Restart(NEW, OLD, "server", "a", "t", baseline=reverts.fingerprint(server))
    monkeypatch.setattr(previous, "releases", lambda _: [OLD])
    assert "its datastore is on other hosts" in reverts.why_not(elsewhere, restart)
