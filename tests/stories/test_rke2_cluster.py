"""RKE2 from RPMs, hooks, and a rollback."""

import shutil

from helpers import hooks, lab, networks
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import packages, release
from labkit.observer import Observer

SERVERS, AGENTS, OPTIONS = 1, 1, {"layout": {"server-1": ["dnf"]}}
MOMENTS = ("before_drain", "after_drain", "after_start", "after_uncordon")


def installed():
    return lab.ssh("server-1", "rpm -q --queryformat '%{VERSION}' rke2-server").replace("~", "+")


def test_an_upgrade_installs_rpms_in_an_air_gap(tmp_path_factory, runs):
    folder, seen = tmp_path_factory.mktemp("run"), runs.setdefault("hooks", [])
    for path in release.folder_of(NEW).iterdir():
        (folder / path.name).symlink_to(path)
    for path in packages.repository(NEW).glob("*.rpm"):
        shutil.copy(path, folder)
    lab.leave_note("before")

    def look(text):
        node = text.split()[-1]
        seen.append((text.partition(": ")[2], node in lab.cordoned(), lab.versions()[node] == NEW))

    with hooks.webhook(look) as (url, _), Observer() as observer:
        moments = {f"hook_{moment}": hooks.EXAMPLES / "chat.yml" for moment in MOMENTS}
        runs["upgrade"] = Playbook(folder, f"-echat_webhook_url={url}", artifacts=folder, **moments).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (f"v{installed()}", set(lab.versions().values())) == (NEW, {NEW})


def test_each_hook_of_that_upgrade_came_at_its_moment(runs):
    states = [(False, False), (True, False), (True, True), (False, True)]
    steps = list(zip(MOMENTS, states, strict=True))
    assert runs["hooks"] == [
        (f"{moment} {name}", *state) for name in ("server-1", "agent-1") for moment, state in steps
    ]


def test_a_rollback_restores_the_datastore_and_the_release_and_proves_the_nodes(runs):
    lab.leave_note("after")
    run = runs["upgrade"].roll_back().succeeds()
    assert (set(lab.versions().values()), lab.notes()) == ({OLD}, ["before"])
    # In an air gap the old packages cannot be fetched, so only their files go back.
    assert "[rpm-database-newer]" in run.output
    states = {(x["node"], each["state"]) for x in run.report["proofs"] for each in x["checks"].values()}
    assert states == {("server-1", "passed"), ("agent-1", "passed")}
    assert (lab.traces(), networks.baseline()["job"]) == ([], "")
