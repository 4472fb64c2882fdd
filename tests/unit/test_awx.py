import pytest

from helpers import awx
from helpers.clusters import NEW
from plugins.module_utils.cluster import own_pod
from plugins.module_utils.rules.drains import pods
from plugins.module_utils.rules.findings import Finding
from plugins.module_utils.rules.inputs import inventories, settings

UID = "0b1f6a52-7c0e-4f0b-9d55-3c1d2f9a7e41"


def test_the_example_workflow_has_the_monthly_steps_and_runs_playbooks_that_exist():
    nodes = [
        awx.TEMPLATES[node["name"]]["playbook"] if node["type"] == "job_template" else "" for _, node in awx.workflow()
    ]
    assert nodes == ["preflight.yml", "stage.yml", "", "upgrade.yml", "", "upgrade.yml", "verify.yml"]
    wrappers = {(awx.EXAMPLE / each["playbook"]).read_text() for each in awx.TEMPLATES.values()}
    public = {path.stem for path in awx.CHECKOUT.glob("playbooks/[!_]*.yml")}
    assert {text.split("evenkeel.cluster.")[-1].strip() for text in wrappers} == public - {"fetch", "rollback"}


@pytest.mark.parametrize("name", ["release", "reboot"])
def test_a_surveys_variables_exist_and_take_its_defaults(name):
    given = {key.removeprefix("evenkeel_"): value for key, value in awx.survey(name).items()}
    assert settings.read({**given, "version": NEW}).reboot == given["reboot"]


def test_the_workflows_survey_cannot_override_the_canarys_count():
    assert not set(awx.survey(awx.CODE["awx_workflow"]["survey"])) & set(awx.TEMPLATES["Evenkeel canary"]["extra_vars"])


@pytest.mark.parametrize(
    ("workflow", "finding", "told"),
    [("Roll", "node-not-in-inventory", "job-sliced"), ("Monthly", "no-servers", "no-servers"), ("Roll", "x", "x")],
)
def test_a_job_is_called_a_slice_only_if_it_looks_like_one_and_lacks_hosts(workflow, finding, told):
    name = inventories.like_a_slice({"tower_job_template_name": "Roll", "tower_workflow_job_name": workflow})
    assert [each.id for each in inventories.blame_slicing([Finding(finding, "a", "")], name)] == [told]


@pytest.mark.parametrize(
    ("source", "point", "uid"),
    [
        (f"/var/lib/kubelet/pods/{UID}/etc-hosts", "/etc/hosts", UID),
        (f"/pods/{UID}/containers/worker/5d41402a", "/dev/termination-log", UID),
        ("/", f"/var/lib/kubelet/pods/{UID}/volumes/secret", ""),
        (f"/var/lib/docker/containers/{'ab' * 32}/hosts", "/etc/hosts", ""),
    ],
)
def test_only_a_process_in_a_pod_finds_its_uid(source, point, uid):
    assert own_pod.uid_in(f"1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 8:1 {source} {point} rw - ext4 /dev/a rw\n") == uid


@pytest.mark.parametrize("options", [{}, {"delete_pods": ["*/*"]}, {"leave_pods": ["*/*"]}, {"allow_downtime": True}])
def test_no_wish_lets_a_drain_end_its_own_job(options):
    sorting = pods.sort([pods.Pod("awx", "job", node="a", runs_this=True)], [], pods.DrainOptions(**options))
    assert ([each.key for each in sorting.findings], sorting.going) == (["own-pod:a"], [])
