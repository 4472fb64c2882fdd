import json

import pytest

from plugins.module_utils.cluster import evidence
from plugins.module_utils.rules.findings import warning
from plugins.module_utils.rules.redaction import MASK, is_secret, plain_log, redact


@pytest.mark.parametrize(
    "text",
    [
        "rke2 server --token hunter2 --debug",
        "RKE2_TOKEN=hunter2",
        'msg="using {\\"password\\":\\"hunter2\\"}"',
        "token: hunter2",
        "etcd-s3-secret-key: 'hunter2 x'",
        f"joining with K10{'a' * 64}::server:hunter2",
        "postgres://rke2:hunter2@db:5432/k8s",
        "Authorization: Bearer hunter2",
        "GET /v2?access_token=hunter2&x=1",
        "eyJhbGciOiJSUzI1NiJ9.hunter2hunter2.c2ln",
        "-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\nhunter2",
        "client-key-data: LS0tLS1CRUdJTiBFhunter2",
    ],
)
def test_a_secret_is_told_by_its_shape_or_label(text):
    assert "hunter2" not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        'secret "db" not found',
        "failed to get token from https://10.0.0.1:9345/v1",
        "PodDisruptionBudget vault/secret allows 0 disruptions",
        "vault/tokens: the add-on is not deployed",
        "https://mirror.example/rke2@stable/files",
        "https://mirror.example:8443/rke2@stable/files",
        "docker://pause:3.10@sha256:0123",
        '{"url":"https://a:443","user":"bob@example.org"}',
        "HTTP_PROXY=http://proxy:3128",
    ],
)
def test_ordinary_messages_stay_whole(text):
    assert redact(text) == text


def test_a_known_value_is_masked_anywhere_and_in_its_short_form():
    assert (
        redact("got hunter2 twice: xhunter2", ["", f"K10{'a' * 64}::server:hunter2"]) == "got ******** twice: x********"
    )
    assert [is_secret(name) for name in ("agent-token", "RKE2_DATASTORE_ENDPOINT", "token-file")] == [True, True, False]


def test_a_saved_object_loses_what_users_put_passwords_in():
    container = {"name": "main", "env": [{"name": "PW", "value": "hunter2"}], "args": ["-phunter2"]}
    annotations = {"last-applied": "hunter2", "evenkeel.cluster/cordon": "{}"}
    item = {"metadata": {"annotations": annotations}, "spec": {"template": {"spec": {"containers": [container]}}}}
    saved = json.dumps(evidence.scrub(item))
    assert ("hunter2" in saved, "evenkeel.cluster/cordon" in saved, "main" in saved) == (False, True, True)


def test_no_finding_holds_a_secret_whatever_its_severity():
    assert "hunter2" not in str(warning("addon-broken", "chart", 'It failed: patch {"password":"hunter2"}'))


@pytest.mark.parametrize("before", ["http://bob:", "http://bob@corp:", "HTTPS_PROXY=bob:"])
def test_a_password_is_masked_up_to_the_last_at_sign_before_the_host(before):
    assert redact(f"{before}p@w@proxy/a@b") == f"{before}{MASK}@proxy/a@b"


def test_nothing_is_left_of_two_secrets_that_overlap():
    assert redact("a hunter2go b", ["hunter2", "ter2go"]) == f"a {MASK} b"


def test_a_short_secret_is_masked_only_where_it_stands_as_a_value():
    assert redact('k3s[7]: /etc/k3s has "k3s"', ["k3s"]) == f'k3s[7]: /etc/k3s has "{MASK}"'


@pytest.mark.parametrize("inside", ["\x1b[1;31m", "\x9b0m", "\x1b]0;title\x07", "\x1b(B", "\x1b", "\r", "\0", "\u202e"])
def test_a_log_is_made_plain_before_it_is_masked(inside):
    assert plain_log(f"\x1b[36mINFO\x1b[0m\thun{inside}ter2\r\nnext", ["hunter2"]) == f"INFO\t{MASK}\nnext"
