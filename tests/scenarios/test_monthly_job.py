"""The example project's workflow, from the plan to the sign-off, on AWX's engine."""

import json

import pytest
import yaml

from helpers import awx, hooks, lab
from helpers.lab import NEW, OLD
from labkit import mirror, release, sample_app, traps
from labkit.observer import Observer

SERVERS, AGENTS = 1, 2
PASSWORD, WORKFLOW = "m1rr0r-pa55", awx.CODE["awx_workflow"]


@pytest.fixture(scope="module")
def served():
    with mirror.serving({f"/rke2/{NEW}": release.folder_of(NEW)}, login=f"reader:{PASSWORD}") as server:
        server.channels["stable"] = NEW
        yield server


@pytest.fixture(scope="module")
def chat():
    with hooks.webhook() as pair:
        yield pair


@pytest.fixture(scope="module")
def tower(tmp_path_factory, served, chat):
    sample_app.deploy()
    traps.install()
    base = served.url.replace("://", f"://reader:{PASSWORD}@")
    site = {
        "evenkeel_artifacts": f"{base}/rke2",
        "evenkeel_artifacts_ca": served.ca_file.read_text(),
        "evenkeel_channel_url": f"{base}/channels",
        "evenkeel_hook_at_end": "hooks/chat.yml",
        "evenkeel_hook_on_failure": "hooks/chat.yml",
        "chat_webhook_url": chat[0],
    }
    return awx.Awx(tmp_path_factory.mktemp("awx"), site)


@pytest.fixture(scope="module")
def launch(tower):
    """Launch a node of the workflow. Each gets the artifacts of those before it, and then the survey's answers."""
    artifacts, nodes = {}, dict(awx.workflow())
    answers = awx.survey(WORKFLOW["survey"], evenkeel_version="stable", evenkeel_soak="2")

    def call(name, **options):
        variables = {**artifacts, **answers, "awx_workflow_job_name": WORKFLOW["name"]}
        job = tower.launch(nodes[name]["name"], variables, **options)
        artifacts.update(job.artifacts)
        return job

    return call


def succeeded(job, status):
    assert (job.status, job.result["status"]) == ("successful", status), job.output[-5000:]
    return job


@pytest.mark.parametrize("hosts", [["server-1", "agent-2"], ["agent-1"]])
def test_each_slice_of_a_sliced_job_is_refused(tower, hosts):
    answers = {**awx.survey("release", evenkeel_version=NEW), "awx_workflow_job_name": "Evenkeel roll"}
    job = tower.launch("Evenkeel roll", answers, hosts=hosts)
    assert job.status == "failed"
    assert "[job-sliced]" in job.result["summary"]
    assert "exclude" not in job.result["summary"]
    assert lab.traces() == []


def test_the_plan_changes_nothing(launch):
    job = succeeded(launch("plan"), "planned")
    assert f"Plan: 3 of 3 nodes to {NEW}" in job.output
    assert lab.ssh("agent-1", "ls /var/lib/rancher/rke2").split().count("evenkeel") == 0


def test_staging_restarts_nothing_and_keeps_to_the_planned_release(launch, served):
    served.channels["stable"] = "v1.33.9+rke2r1"
    with Observer() as observer:
        job = succeeded(launch("stage"), "staged")
    assert (job.result["target"], set(job.result["nodes"].values())) == (NEW, {"staged"})
    assert (observer.verdict.restarted, observer.verdict.most_out, lab.traces()) == ([], [], [])


def test_the_canary_pauses_and_downloads_no_image_again(launch, served):
    served.downloads.clear()
    job = succeeded(launch("canary"), "paused")
    assert job.result["nodes"] == {"server-1": "upgraded", "agent-1": "pending", "agent-2": "pending"}
    assert release.IMAGES not in served.downloads
    assert (lab.versions(), lab.traces()) == ({"server-1": NEW, "agent-1": OLD, "agent-2": OLD}, [])


def test_the_drift_check_does_not_pass_a_paused_upgrade(tower):
    job = tower.launch("Evenkeel verify", {})
    assert (job.status, job.result["target"]) == ("failed", NEW)
    assert job.result["nodes"] == {"server-1": "verified", "agent-1": "failed", "agent-2": "failed"}


def test_a_cancelled_roll_is_finished_by_its_relaunch_although_a_staged_file_was_lost(launch):
    with Observer() as observer:
        cancelled = launch("roll", cancel_at=": Stop, killall, swap, and start or reboot]")
        assert (cancelled.status, lab.cordoned()) == ("canceled", ["agent-1"])
        lab.ssh("agent-2", f"rm /var/lib/rancher/rke2/evenkeel/*/staged/{release.IMAGES}")
        job = succeeded(launch("roll"), "complete")
    assert "Taking over from" in job.output
    assert observer.verdict.safe, observer.verdict
    assert [traps.restarts(node) for node in traps.nodes()] == [1, 1, 1]


def test_the_sign_off_shows_the_whole_upgrade(launch, chat):
    job = succeeded(launch("verify"), "verified")
    with open(f"{job.result['report_dir']}/report.json") as file:
        report = json.load(file)
    assert {(node["origin"], node["after"]) for node in report["nodes"]} == {(OLD, NEW)}
    assert lab.ssh("server-1", f"ls {job.result['backups'][0]['folder']}/token")
    assert chat[1][-1] == f"Verified: 3 of 3 nodes cleanly run {NEW}, and 3 add-ons are deployed."
    assert lab.traces() == []


def test_no_event_holds_a_secret_and_no_artifact_has_an_inputs_name(tower, chat):
    admin = yaml.safe_load(lab.ssh("server-1", "cat /etc/rancher/rke2/rke2.yaml"))["users"][0]["user"]
    files = "/var/lib/rancher/rke2/server"
    secrets = lab.ssh("server-1", f"sed -n 2p {files}/tls/client-admin.key; cat {files}/token").split()
    secrets += [admin["client-key-data"][60:100], PASSWORD, chat[0].rpartition("/")[2]]
    said = json.dumps([(job.events, job.output) for job in tower.jobs])
    assert said.count("_host.py") > 10
    assert [each for each in secrets if each in said] == []
    assert {name for job in tower.jobs for name in job.artifacts} == {"evenkeel_result"}
