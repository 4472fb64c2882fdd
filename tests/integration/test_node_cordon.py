import json

import pytest

from helpers import lab
from labkit import kube
from labkit.places import AUTHORITY


@pytest.fixture
def cordon(cluster_module):
    return lambda **options: cluster_module("node_cordon", **{"name": "agent-1", **options})


def test_a_cordon_is_made_and_lifted_once(cordon):
    assert [cordon()["changed"] for _ in range(2)] == [True, False]
    assert lab.cordoned() == ["agent-1"]
    assert [cordon(state="uncordoned")["changed"] for _ in range(2)] == [True, False]
    assert lab.traces() == []


def test_check_mode_changes_nothing(cordon):
    assert cordon(check=True)["changed"]
    assert lab.traces() == []
    cordon()
    assert cordon(check=True, state="uncordoned")["changed"]
    assert lab.cordoned() == ["agent-1"]


def test_someone_elses_cordon_is_neither_taken_over_nor_lifted(cordon):
    kube.kubectl("cordon", "agent-1")
    results = [cordon(), cordon(state="uncordoned")]
    assert [(each["changed"], each["foreign"]) for each in results] == [(False, True)] * 2
    assert lab.cordoned() == ["agent-1"]


def test_our_stale_record_does_not_make_a_later_cordon_ours(cordon):
    cordon()
    kube.kubectl("uncordon", "agent-1")
    kube.kubectl("cordon", "agent-1")
    assert cordon(state="uncordoned")["foreign"]
    assert lab.cordoned() == ["agent-1"]


def test_a_record_of_a_newer_format_is_refused(cordon):
    cordon()
    kube.kubectl("annotate", "--overwrite", "node", "agent-1", 'evenkeel.cluster/cordon={"format":2}')
    assert "record-too-new" in cordon(state="uncordoned")["msg"]
    assert lab.cordoned() == ["agent-1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"name": "agent-9"}, "no Node named 'agent-9'"), ({"state": "open"}, "cordoned"), ({"nmae": "x"}, "nmae")],
)
def test_bad_options_are_named(cordon, options, message):
    result = cordon(**options)
    assert result["failed"]
    assert message in result["msg"]


def test_on_a_server_it_needs_no_kubeconfig(module):
    assert module("node_cordon", name="agent-2")["changed"]
    assert lab.cordoned() == ["agent-2"]


def test_on_an_agent_it_says_how_to_give_access(module, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    assert "give the option kubeconfig" in module("node_cordon", on="agent-1", name="agent-1")["msg"]


def test_a_token_from_the_environment_is_used_with_its_own_rights(module, monkeypatch):
    monkeypatch.setenv("K8S_AUTH_HOST", "https://10.77.0.11:6443")
    monkeypatch.setenv("K8S_AUTH_SSL_CA_CERT", str(AUTHORITY / "tls/server-ca.crt"))
    monkeypatch.setenv("K8S_AUTH_API_KEY", kube.kubectl("create", "token", "default").strip())
    assert 'User "system:serviceaccount:default:default" cannot get' in module("node_cordon", name="agent-1")["msg"]


@pytest.mark.parametrize(
    ("trust", "message"),
    [
        ({"certificate-authority": str(AUTHORITY / "tls/client-ca.crt")}, "its certificate is not trusted"),
        ({"tls-server-name": "another.example"}, "its certificate is not trusted"),
        ({"insecure-skip-tls-verify": True}, "turns TLS verification off"),
    ],
)
def test_tls_is_always_verified(module, trust, message):
    config = json.loads(kube.KUBECONFIG.read_text())
    config["clusters"][0]["cluster"].update(trust)
    assert message in module("node_cordon", name="agent-1", kubeconfig=config)["msg"]
    assert lab.cordoned() == []
