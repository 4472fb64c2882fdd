"""Redirects, logins, proxies and authorities, against servers on the loopback address."""

import base64
import contextlib
import gzip
import http.server
import os
import ssl
import threading
from pathlib import Path

import pytest

from labkit import authority
from plugins.module_utils.rules.findings import Failure
from plugins.plugin_utils.releases import web

LOGIN = b"Basic " + base64.b64encode(b"me:p@ss")
ARCHIVE = gzip.compress(b"a release")


class Handler(http.server.BaseHTTPRequestHandler):
    """A path with no meaning of its own answers with the Authorization header that it got."""

    def do_HEAD(self):
        self.server.asked.append(f"{self.command} {self.path}")
        body = ARCHIVE if self.path in ("/archive", "/stall") else self.headers.get("Authorization", "").encode()
        self.send_response(302 if self.path in self.server.redirects else 401 if self.path == "/private" else 200)
        self.send_header("Location", self.server.redirects.get(self.path, ""))
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Encoding", "gzip" if body == ARCHIVE else "identity")
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        if self.path == "/stall":
            # Returns when the client hangs up.
            self.rfile.read()
        else:
            self.wfile.write(body)


@contextlib.contextmanager
def serving(redirects, *, asked=None, certificate=None):
    """Yields the server's address. `asked` collects its requests."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.redirects, server.asked = redirects, [] if asked is None else asked
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate.with_suffix(".crt"), certificate.with_suffix(".key"))
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def certified(folder, signer):
    """A server's certificate, from a new authority in SIGNER.crt."""
    authority.certify(folder / signer, signer)
    authority.certify(folder / f"{signer}-server", "server", signer=folder / signer, hosts=["127.0.0.1"])
    return folder / f"{signer}-server"


def get(url, trusted=None):
    with web.request(url, trusted) as answer:
        return answer.read()


@pytest.fixture(autouse=True)
def _no_proxy_or_netrc(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name == "NETRC"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


def test_credentials_follow_a_redirect_on_the_mirror_and_no_further():
    with serving({}) as store, serving({"/moved": "/here", "/out": f"http://{store}/", "/loop": "/loop"}) as mirror:
        sent = [get(f"http://me:p%40ss@{mirror}/{path}") for path in ("here", "moved", "out")]
        with pytest.raises(OSError, match="without end"):
            web.request(f"http://{mirror}/loop", None)
    assert sent == [LOGIN, LOGIN, b""]


def test_credentials_follow_a_redirect_to_https_and_never_to_http(tmp_path):
    redirects, certificate = {}, certified(tmp_path, "private")
    trusted = web.authority_file(str(tmp_path / "private.crt"))
    with serving(redirects) as plain, serving(redirects, certificate=certificate) as secure:
        redirects.update({"/up": f"https://{secure}/", "/down": f"http://{plain}/"})
        assert get(f"http://me:p%40ss@{plain}/up", trusted) == LOGIN
        assert get(f"https://me:p%40ss@{secure}/down", trusted) == b""


def test_netrc_gives_the_login_unless_the_url_has_one(tmp_path):
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login other password old\n")
    (tmp_path / ".netrc").chmod(0o600)
    with serving({"/moved": "/here"}) as mirror:
        assert get(f"http://{mirror}/moved") == b"Basic " + base64.b64encode(b"other:old")
        assert get(f"http://me:p%40ss@{mirror}/moved") == LOGIN


def test_the_proxy_variables_apply_to_each_host_of_a_redirect(monkeypatch):
    asked = []
    with serving({}) as mirror, serving({}) as store:
        with serving({f"http://{mirror}/out": f"http://{store}/archive"}, asked=asked) as proxy:
            monkeypatch.setenv("http_proxy", f"http://{proxy}")
            monkeypatch.setenv("no_proxy", store)
            assert get(f"http://{mirror}/out") == ARCHIVE
        assert asked == [f"GET http://{mirror}/out"]


def test_a_private_mirror_may_redirect_to_a_store_that_the_system_trusts(tmp_path, monkeypatch):
    system, private = certified(tmp_path, "system"), certified(tmp_path, "private")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.crt"))
    with (
        serving({}, certificate=system) as store,
        serving({"/out": f"https://{store}/archive"}, certificate=private) as mirror,
    ):
        assert get(f"https://{store}/archive") == ARCHIVE
        assert get(f"https://{mirror}/out", web.authority_file(str(tmp_path / "private.crt"))) == ARCHIVE
        with pytest.raises(web.ERRORS) as caught:
            get(f"https://{mirror}/out")
    assert "evenkeel_artifacts_ca" in web.explain(caught.value, "")[1]


def test_an_archive_is_not_decompressed():
    with serving({}) as mirror:
        assert get(f"http://{mirror}/archive") == ARCHIVE


def test_head_stays_head_after_a_redirect():
    asked = []
    with serving({"/moved": "/archive"}, asked=asked) as mirror:
        with web.request(f"http://{mirror}/moved", None, "HEAD") as answer:
            assert answer.headers["Content-Length"] == str(len(ARCHIVE))
        assert asked == ["HEAD /moved", "HEAD /archive"]


def test_a_stalled_download_times_out(monkeypatch):
    monkeypatch.setattr(web, "STALL_SECONDS", 0.3)
    with serving({}) as mirror, pytest.raises(web.ERRORS, match="timed out"):
        get(f"http://{mirror}/stall")


@pytest.mark.parametrize(
    ("password", "path"), [("hunter2", "private"), ("hunter2", "loop"), ("hunter2", "a space"), ("hunter2/x", "")]
)
def test_no_error_shows_the_password(password, path):
    with serving({"/loop": "/loop"}) as mirror, pytest.raises(web.ERRORS) as caught:
        get(f"http://me:{password}@{mirror}/{path}")
    assert "hunter2" not in f"{caught.value} {web.explain(caught.value, '')}"


def test_redirect_of_names_the_target_without_going_there():
    asked = []
    with serving({"/stable": "/tag/v1.33.4%2Brke2r1"}, asked=asked) as server:
        paths = [web.redirect_of(f"http://{server}/{channel}", None) for channel in ("stable", "unknown")]
    assert (paths, asked) == (["/tag/v1.33.4+rke2r1", ""], ["GET /stable", "GET /unknown"])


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
