"""When a start has failed, and what a host and a plan do about it."""

import os

import pytest

from helpers.clusters import NEW, OLD, found, order, survey, with_host, with_node
from plugins.module_utils.host import drafts, errors, etcd, loopback, mounts
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.config import host_settings
from plugins.module_utils.rules.config.configuration import Configuration, Value
from plugins.module_utils.rules.hosts import services
from plugins.module_utils.rules.hosts.etcd import Member, cannot_spare
from plugins.module_utils.rules.hosts.inspections import Inspection
from plugins.module_utils.rules.plans import plans
from plugins.module_utils.rules.plans.nodes import UPGRADE

CRASHING = {"on_disk": NEW, "running": "", "service_state": "activating", "crashes": 3}
UNFINISHED = {"restart_unfinished": True, "restart_target": NEW, "restart_previous": OLD}


@pytest.mark.parametrize(
    ("crashes", "sub_state", "is_plain"), [(4, "auto-restart", False), (5, "start", False), (5, "auto-restart", True)]
)
def test_a_crash_loop_is_plain_after_five_crashes_unless_a_start_is_under_way(crashes, sub_state, is_plain):
    assert services.is_crash_loop(crashes, sub_state) == is_plain


def test_the_last_words_are_the_newest_fatal_line():
    log = 'time="1" level=fatal msg="old"\ntime="2" level=fatal msg="new"\nrke2-server.service: Main process exited'
    assert services.last_words(log) == 'time="2" level=fatal msg="new"'


def test_a_service_that_repeats_itself_makes_no_progress():
    stuck = [f'time="02:14:{second}" msg="Waiting for etcd: dial tcp 127.0.0.1:{second}001"' for second in range(40)]
    assert services.distinct_messages("\n".join(stuck)) == 1
    assert services.distinct_messages("\n".join([*stuck, 'msg="Connected to etcd"'])) == 2


def test_only_progress_moves_the_deadline_and_not_for_ever():
    deadline = services.Deadline(60, now=0)
    deadline.note({"messages": 5}, now=10)
    deadline.note({"messages": 5}, now=60)
    assert (deadline.has_passed(69), deadline.has_passed(71)) == (False, True)
    deadline.note({"messages": 6}, now=70)
    assert not deadline.has_passed(129)
    deadline.note({"messages": 7}, now=services.LONGEST_START_SECONDS)
    assert deadline.has_passed(services.LONGEST_START_SECONDS + 1)


def test_naming_the_running_release_needs_no_files_for_a_node_that_was_left_cordoned():
    seen = with_node(survey(version=OLD), "server-2", cordon=UPGRADE)
    assert [(x.node, x.action, x.staged) for x in plans.make(seen) if x.due] == [("server-2", plans.FINISH, False)]
    assert found(seen) == found(seen, "warning") == []


def test_naming_the_release_before_reverts_a_node_only_where_that_is_safe():
    seen = with_host(survey(version=OLD), "server-2", **CRASHING, **UNFINISHED)
    assert [(x.node, x.action, x.staged) for x in plans.make(seen) if x.due] == [("server-2", plans.UPGRADE, False)]
    assert (found(seen), plans.to_back_up(seen, plans.make(seen))) == ([], [])
    written = with_host(seen, "server-2", inspection=Inspection(why_no_revert="it has written"))
    assert found(written) == ["not-put-back:server-2"]


def test_an_unfinished_restart_into_the_running_release_is_not_a_revert():
    seen = with_host(survey(version=OLD), "agent-1", **{**UNFINISHED, "restart_target": OLD}, service_state="inactive")
    assert [(x.reason, x.staged) for x in plans.make(seen) if x.due] == [(plans.UNFINISHED, True)]


def test_nodes_that_are_done_keep_their_release_when_the_upgrade_is_given_up():
    seen = survey(running=NEW, version=OLD)
    assert "downgrade:server-1" in found(seen)
    seen = with_host(with_node(seen, "agent-1", version=OLD), "agent-1", **CRASHING, **UNFINISHED)
    assert (order(seen), found(seen)) == (["agent-1"], [])
    assert {x.reason for x in plans.make(seen) if not x.due} == {plans.NEWER}


def test_the_next_run_reports_a_revert_that_the_host_made():
    seen = with_host(survey(), "agent-1", restart_unfinished=True, self_revert="It crashed.")
    assert "reverted:agent-1" in found(seen, "warning")


@pytest.mark.parametrize("problem", ["", "its kubelet has not reported."])
def test_a_server_that_hangs_after_a_restart_by_hand_goes_first(problem):
    seen = with_host(survey(), "server-3", on_disk=NEW, running=NEW, service_state="activating", hangs=True)
    seen = with_node(seen, "server-3", problem=problem)
    assert (order(seen)[0], found(seen)) == ("server-3", [])


def test_no_secret_is_among_the_settings_that_a_host_is_sent():
    given = {"token": "s3cret", "datastore-endpoint": "postgres://u:s3cret@db", "kubelet-arg": "root-dir=/srv/kubelet"}
    configuration = Configuration("server", {key: [Value(text, "here")] for key, text in given.items()})
    wanted = {"has-token": "true", "datastore-endpoint": "given", "kubelet-root-dir": "/srv/kubelet"}
    assert host_settings.of(configuration) == wanted


def test_the_way_forward_and_the_way_back_are_both_renames(tmp_path, monkeypatch):
    program, kept = tmp_path / "rke2", tmp_path / "kept"
    for path in (program, kept):
        path.write_text("old")
    drafts.write(program, drafts.NEW, b"new", 0o755)
    drafts.copy(kept, program, drafts.OLD)
    monkeypatch.setattr(os, "fdopen", None)
    drafts.install([program], drafts.NEW)
    assert program.read_text() == "new"
    drafts.copy(kept, program, drafts.OLD)
    drafts.install([program], drafts.OLD)
    assert (program.read_text(), sorted(os.listdir(tmp_path))) == ("old", ["kept", "rke2"])


def test_an_etcd_peer_is_in_reach_only_if_it_answers_itself(tmp_path, monkeypatch):
    def ask(url, *_):
        if "dead" in url:
            raise ConnectionRefusedError

    monkeypatch.setattr(etcd, "_view", lambda _: (False, {"1": "https://alive:2380", "2": "https://dead:2380"}))
    monkeypatch.setattr(loopback, "client_tls", lambda *_: None)
    monkeypatch.setattr(loopback, "request_at", ask)
    member = etcd.with_peers(Installation("server", tmp_path, tmp_path, {}), Member(voters=3, voters_in_reach=2))
    assert (member.voters_in_reach, cannot_spare("server-1", member).id) == (1, "etcd-quorum")


def test_the_pods_mounts_are_those_under_a_moved_kubelet_folder(tmp_path):
    installed = Installation("agent", tmp_path, tmp_path, {"kubelet-root-dir": "/srv/kubelet"})
    assert "/srv/kubelet/pods/" in mounts.of_pods(installed.kubelet)


def test_an_error_without_a_text_still_has_a_reason():
    with pytest.raises(MemoryError) as caught:
        bytes(1 << 60)
    assert errors.reason(caught.value).startswith("MemoryError (in test_failed_starts.py, line ")
