"""Every secret of a node's configuration is masked, in whatever form a log holds it."""

import base64

import pytest

from plugins.module_utils.rules.config import secrets
from plugins.module_utils.rules.config.configuration import Configuration, Value
from plugins.module_utils.rules.redaction import MASK, redact


def known(settings=(), environment=(), registries=None, files=()):
    values = {key: [Value(text, "a file")] for key, text in dict(settings).items()}
    return secrets.of(Configuration("server", values), dict(environment), registries, files)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("key", "text", "secret"),
    [
        ("token", "hunter2", "hunter2"),
        ("agent-token", f"K10{'a' * 64}::node:hun:ter2", "hun:ter2"),
        ("token", f"K10{'a' * 64}::abcdef.0123456789abcdef", "0123456789abcdef"),
        ("etcd-s3-access-key", "hunter2", "hunter2"),
        ("etcd-s3-secret-key", "hun/ter2", "hun/ter2"),
        ("etcd-s3-proxy", "bob:hunter2@proxy:3128", "hunter2"),
        ("datastore-endpoint", "postgres://bob:hun%40ter2@db:5432/k3s", "hun@ter2"),
        ("datastore-endpoint", "postgres://db/k3s?password=hunter2&sslmode=require", "hunter2"),
        ("datastore-endpoint", r"host=db password='hun \'ter2' user=bob", "hun 'ter2"),
        ("datastore-endpoint", "mysql://bob:123/h@nter2@tcp(db:3306)/k3s", "123/h@nter2"),
        ("datastore-endpoint", "nats://hunter2@queue:4222", "hunter2"),
        ("datastore-endpoint", "https://bob:other@a:2379,https://bob:hun,ter2@b:2379", "hun,ter2"),
        ("vpn-auth", "name=tailscale,joinKey=hunter2,controlServerURL=https://a", "hunter2"),
        ("kube-apiserver-arg", "--oidc-client-secret=hunter2", "hunter2"),
        ("kube-apiserver-arg", "etcd-servers+=https://bob:hunter2@a", "hunter2"),
        ("etcd-extra-env", "AWS_SECRET_ACCESS_KEY=hunter2", "hunter2"),
    ],
)
def test_a_settings_secret_is_masked_without_any_label(key, text, secret):
    assert redact(f"said {secret} here", known({key: text})) == f"said {MASK} here"


@pytest.mark.parametrize(
    ("source", "secret"),
    [
        ({"environment": {"HTTP_PROXY": "bob:hunter2@proxy"}}, "hunter2"),
        ({"environment": {"https_proxy": "http://bob:p@w1@proxy:3128"}}, "p@w1"),
        ({"environment": {"CONTAINERD_HTTPS_PROXY": "http://bob:hun/ter2@proxy"}}, "hun/ter2"),
        ({"environment": {"K3S_TOKEN": "hunter2"}}, "hunter2"),
        ({"files": [f"K10{'a' * 64}::server:hunter2\n"]}, "hunter2"),
        ({"files": ["name=tailscale,joinKey=hunter2\n"]}, "hunter2"),
        ({"registries": {"configs": {"a": {"auth": {"username": "bob", "password": 123456}}}}}, "123456"),
        ({"registries": {"configs": {"a": {"auth": {"auth": encoded("bob:hunter2")}}}}}, "hunter2"),
        ({"registries": {"configs": {"a": {"auth": {"auth": "not base64 é"}}}}}, "not base64 é"),
        ({"registries": {"configs": {"a": {"auth": {"identity_token": "hunter2"}}}}}, "hunter2"),
        ({"registries": {"mirrors": {"*": {"endpoint": ["https://bob:hunter2@a/v2"]}}}}, "hunter2"),
    ],
)
def test_a_secret_outside_the_settings_is_masked_too(source, secret):
    assert redact(f"said {secret} here", known(**source)) == f"said {MASK} here"


@pytest.mark.parametrize(
    "form",
    [
        'a "b&c1',
        "a%20%22b%26c1",
        "a%20%22b&c1",
        "a+%22b%26c1",
        r"a \"b&c1",
        r"a \"b\u0026c1",
        r"a \\\"b\\u0026c1",
        encoded('alice:a "b&c1').rstrip("="),
    ],
)
def test_a_password_is_masked_however_it_is_escaped(form):
    registries = {"configs": {"a": {"auth": {"username": "alice", "password": 'a "b&c1'}}}}
    assert redact(f"said {form} here", known(registries=registries)) == f"said {MASK} here"


@pytest.mark.parametrize(("password", "masked"), [("pw", f"bob:{MASK}@proxy"), ("p", f"{MASK}@proxy")])
def test_a_short_password_is_masked_and_the_rest_stays_whole(password, masked):
    found = known(environment={"HTTP_PROXY": f"bob:{password}@proxy"})
    assert redact(f"upward via bob:{password}@proxy in pwd", found) == f"upward via {masked} in pwd"


def test_what_is_no_secret_is_not_collected():
    settings = {
        "token": "",
        "token-file": "/etc/token",
        "etcd-s3-config-secret": "backups",
        "datastore-endpoint": "postgres://k3s@db:5432/k3s",
        "etcd-arg": "auth-token=simple",
        "kube-apiserver-arg": "service-account-key-file=/etc/key",
        "server": "https://[fd00::1]:6443",
    }
    endpoints = ["https://mirror.example/rke2@stable/files", "https://mirror.example:5000/rke2@stable"]
    environment = {"NO_PROXY": "a:80,10.0.0.0/8", "HTTP_PROXY": "http://proxy:3128"}
    assert known(settings, environment, {"mirrors": {"a": {"endpoint": endpoints}}, "configs": None}, [""]) == set()
