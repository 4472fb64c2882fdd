"""Redirects and authorities, against servers on the loopback address."""

import contextlib
import http.server
import ssl
import threading
from pathlib import Path

import pytest

from labkit import authority
from plugins.module_utils.rules.findings import Failure
from plugins.plugin_utils.releases import web


@contextlib.contextmanager
def serving(redirects):
    """Any path that is not redirected answers with the Authorization header that it got."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302 if self.path in redirects else 200)
            self.send_header("Location", redirects.get(self.path, ""))
            self.end_headers()
            self.wfile.write(self.headers.get("Authorization", "").encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def test_credentials_follow_a_redirect_on_the_mirror_and_no_further():
    with serving({}) as store, serving({"/moved": "/here", "/out": f"http://{store}/", "/loop": "/loop"}) as mirror:
        sent = [web.request(f"http://me:p%40ss@{mirror}/{path}", None).read() for path in ("moved", "out")]
        with pytest.raises(OSError, match="without end"):
            web.request(f"http://{mirror}/loop", None)
    assert sent == [b"Basic bWU6cEBzcw==", b""]


def test_a_private_authority_adds_to_the_systems_however_it_is_pasted(tmp_path, monkeypatch):
    for name in ("system", "private"):
        authority.certify(tmp_path / name, name)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.crt"))
    text = (tmp_path / "private.crt").read_text()
    for given in (str(tmp_path / "private.crt"), text, text.replace("\n", " "), text.replace("\n", "\\n")):
        trusted = ssl.create_default_context(cafile=Path(web.authority_file(given))).get_ca_certs()
        assert sorted(each["subject"][0][0][1] for each in trusted) == ["private", "system"]


@pytest.mark.parametrize("given", ["/no/such/file", __file__, "-----BEGIN CERTIFICATE-----\nAAAA\n-----END"])
def test_an_authority_that_is_none_is_bad_input(given):
    with pytest.raises(Failure, match="evenkeel_artifacts_ca is not valid"):
        web.authority_file(given)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("mirror.example/rke2@stable/files", "mirror.example/rke2@stable/files"),
        ("me:p@ss@mirror.example:8443/rke2@stable", "mirror.example:8443/rke2@stable"),
        ("[2001:db8::1]/rke2@stable", "[2001:db8::1]/rke2@stable"),
        ("token@a.example/x, or http://me:my pass@b.example/y", "a.example/x, or http://b.example/y"),
        *((f"me:{each}@mirror.example/x", "********@mirror.example/x") for each in ("a/b", "12/b", "a@b/c", "a://b")),
    ],
)
def test_a_url_is_shown_without_its_login_and_with_its_path(given, shown):
    assert web.without_password(f"https://{given}") == f"https://{shown}"
