"""RKE2 goes up two minor versions: in one go, back again, and then under kills and with a broken release."""

import os
import re
from functools import partial

import pytest

from helpers import lab, releases
from helpers.lab import NEW, OLD, OLDER
from helpers.playbook import Playbook
from labkit import mirror, processes, release, sample_app, software, traps
from labkit.observer import Observer
from labkit.support import until

SERVERS, AGENTS, OPTIONS = 3, 2, {"version": OLDER}
DOWNLOADS = [partial(software.kubernetes, "1.34.3")]
SERVER_NAMES, AGENT_NAMES = ["server-1", "server-2", "server-3"], ["agent-1", "agent-2"]
DATA = "/var/lib/rancher/rke2"


@pytest.fixture(scope="module")
def carried(tmp_path_factory):
    return tmp_path_factory.mktemp("carried")


def on(servers, agents):
    return {**dict.fromkeys(SERVER_NAMES, servers), **dict.fromkeys(AGENT_NAMES, agents)}


def fetch_as_told(run, folder, served, **channels):
    """Run fetch on the report that the message names, against a mirror."""
    report = re.search(r"take (\S+) to a machine with a route out", run.output)[1]
    with mirror.serving({f"/{name}": files for name, files in served.items()}) as source:
        source.channels.update(channels)
        options = {"from": report, "artifacts": folder, "mirror": source.url}
        Playbook(run.folder, name="fetch", version=None, channel_url=f"{source.url}/channels", **options).succeeds()
    return source.downloads


def test_with_a_hop_missing_nothing_is_changed_and_fetch_gets_it_from_the_report(tmp_path, carried):
    before = processes.services()
    absent = Playbook(tmp_path, name="preflight", artifacts=tmp_path / "absent").fails("evenkeel.cluster.fetch")
    assert [hop["release"] for hop in absent.report["route"]] == ["v1.32", NEW]
    # The target's files lie directly in the folder, and must not pass for the hop's.
    for path in release.folder_of(NEW).iterdir():
        os.link(path, carried / path.name)
    run = Playbook(tmp_path, artifacts=carried).fails("a server cannot skip v1.32", release.TARBALL, release.IMAGES)
    assert (run.blockers(), run.report["changed"]) == ({"artifact-missing:v1.32"}, False)
    assert (processes.services(), lab.traces(), lab.ssh("agent-1", f"ls {DATA}/evenkeel || true")) == (before, [], "")

    # The channel's last revision is not public.
    fetch_as_told(run, carried, {each: release.folder_of(each) for each in (OLD, NEW)}, **{"v1.32": "v1.32.3+rke2r2"})
    assert sorted(path.name for path in (carried / OLD).iterdir()) == [
        release.IMAGES,
        release.TARBALL,
        release.CHECKSUMS,
    ]
    planned = Playbook(tmp_path, name="preflight", artifacts=carried).succeeds()
    assert [hop["release"] for hop in planned.report["route"]] == [OLD, NEW]


def test_a_required_stop_that_is_absent_is_named_with_its_reason_and_its_files(tmp_path):
    """The lab cannot build the stop, so the mirror has another release's files under that name."""
    stop, target = "v1.33.7+rke2r3", "v1.34.3+rke2r1"
    folder = releases.by_name(tmp_path / "folder", OLD, NEW, target)
    run = Playbook(tmp_path, version=target, artifacts=folder)
    run.fails(f"{stop} is needed as it is a required stop", "etcd would go from below 3.5.26", release.IMAGES)
    assert (run.report["changed"], lab.traces()) == (False, [])

    served = {each: release.folder_of(each) for each in (OLD, target)} | {stop: release.folder_of(NEW)}
    assert [name for name in fetch_as_told(run, folder, served) if name != release.CHECKSUMS] == [
        release.TARBALL,
        release.IMAGES,
    ]
    planned = Playbook(tmp_path, name="preflight", version=target, artifacts=folder).succeeds()
    assert [hop["release"] for hop in planned.report["route"]] == [OLD, stop, target]


def test_one_command_takes_both_hops_and_restarts_each_agent_once(tmp_path, carried, runs):
    sample_app.deploy()
    lab.leave_note("before")
    with Observer() as observer:
        run = runs["upgrade"] = Playbook(tmp_path, artifacts=carried)
        run.says("Hop 2 of 2", 1200)
        assert [name for name in lab.nodes() if "hardened-calico:v3.32.3" not in lab.images(name)] == []
        assert release.IMAGES not in lab.ssh("server-1", f"ls {DATA}/agent/images")
        run.succeeds()
    verdict, report = observer.verdict, run.report
    assert (verdict.safe, verdict.failed_requests, dict(verdict.restarts)) == (True, 0, on(2, 1)), str(verdict)
    assert (lab.versions(), lab.traces(), report["status"]) == (on(NEW, NEW), [], "complete")
    assert {(node["before"], node["after"], node["result"]) for node in report["nodes"]} == {(OLDER, NEW, "upgraded")}
    assert [sorted(hop["restarted"]) for hop in report["route"]] == [SERVER_NAMES, AGENT_NAMES + SERVER_NAMES]
    assert [each["target"] for each in report["backups"]] == [OLD] * 3 + [NEW] * 3
    assert [each["subject"] for each in report["steps"] if each["step"] == "add-ons"] == ["cluster"] * 3


def roll_back(folder, **options):
    return Playbook(folder, name="rollback", version=None, artifacts=None, **options)


def test_a_rollback_says_which_hop_it_returns_to_and_can_go_on_to_the_first(tmp_path, runs):
    first, last = (runs["upgrade"].report["backups"][index]["id"] for index in (0, -1))
    roll_back(tmp_path).fails(f"before the hop to {NEW}", f"before the hop to {OLD} instead, confirm {first}")
    roll_back(tmp_path, confirm_rollback=last).succeeds()
    assert lab.versions() == on(OLD, OLDER)
    assert "v1.32.3-rke2r1" in lab.ssh("agent-1", f"ls {DATA}/agent/images")

    roll_back(tmp_path, confirm_rollback=first, waivers=f"backup-older:{first}").succeeds()
    assert (lab.versions(), lab.notes(), lab.traces()) == (on(OLDER, OLDER), ["before"], [])
    assert release.IMAGES in lab.ssh("server-1", f"ls {DATA}/agent/images")


def killed_at(folder, role, state, **options):
    traps.arm(role, state)
    try:
        run = Playbook(folder, **options)
        until("the trap", lambda: traps.victim(role, state, 1) or run.is_silent, 1200)
        assert not run.is_silent, run.output
        run.kill()
    finally:
        traps.disarm()
    return run


def test_the_same_command_goes_on_after_a_kill_in_the_first_hop_and_between_the_two(tmp_path, runs):
    folder = runs["folder"] = releases.by_name(tmp_path / "folder", OLD, NEW)
    traps.install()
    with Observer() as observer:
        killed_at(tmp_path, "server", "swapped", artifacts=folder)
        # A later release of the hop has arrived, and must not be taken.
        (folder / "v1.32.9+rke2r1").mkdir()
        run = Playbook(tmp_path, artifacts=folder)
        run.says("Wait until each add-on is deployed", 1200)
        run.kill()
        assert lab.versions() == on(OLD, OLDER)

        releases.by_name(folder, OLD, NEW, fault="pods-unreachable")
        runs["broken"] = Playbook(tmp_path, artifacts=folder, start_timeout=120)
        runs["broken"].fails("an earlier run began this hop")
    assert observer.verdict.skews == set()
    assert len(observer.verdict.most_out) == 1


def test_a_broken_second_hop_harms_one_node(runs):
    results = runs["broken"].results()
    (harmed,) = [name for name, result in results.items() if result == "failed"]
    assert (runs["broken"].blockers(), lab.cordoned()) == ({f"node-not-working:{harmed}"}, [harmed])
    assert lab.versions() == {**on(OLD, OLDER), harmed: NEW}
    assert {node.name: traps.restarts(node) for node in traps.nodes()} == {**on(1, 0), harmed: 2}


def test_with_a_sound_release_and_a_kill_in_the_second_hop_the_job_is_finished(tmp_path, runs):
    folder = releases.by_name(runs["folder"], OLD, NEW)
    with Observer() as observer:
        killed_at(tmp_path, "agent", "killed", artifacts=folder)
        run = Playbook(tmp_path, artifacts=folder).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (lab.versions(), lab.traces()) == (on(NEW, NEW), [])
    assert [traps.restarts(node) for node in traps.nodes() if node.role == "agent"] == [1, 1]
    assert (run.report["status"], {node["origin"] for node in run.report["nodes"]}) == ("complete", {OLDER})
