"""Requests to a mirror or a channel server, through the controller's proxy if it has one."""

from __future__ import annotations

import http.client
import re
import ssl
import tempfile
import urllib.error
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urljoin, urlsplit

from ansible.module_utils import urls

from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.inputs.settings import LONGEST_CERTIFICATES
from ...module_utils.rules.redaction import MASK
from ..ansible_internals import temporary_folder

STALL_SECONDS, MOST_REDIRECTS = 60, 10
ERRORS = (OSError, ValueError, http.client.HTTPException, urls.ConnectionError)
CA_VARIABLE = "evenkeel_artifacts_ca"


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def _is_ambiguous(address: str) -> bool:
    """Whether an @ in the path may be the end of a password that holds a "/". `address` is what follows "://"."""
    authority, path = re.split(r"(?=[/?#])|\Z", address, maxsplit=1)
    login, __, host = authority.rpartition("@")
    has_password = ":" in authority and not re.fullmatch(r"\[[\w:.]+\]", authority)
    return "@" in path and has_password and not (login and re.fullmatch(r"[\w-]+(\.[\w-]+)+(:\d+)?", host))


def without_password(text: str) -> str:
    """Takes the login out of each URL. Where its end is uncertain, all up to the last @ is masked."""
    shown, rest = "", text
    while "://" in rest:
        before, __, rest = rest.partition("://")
        shown += f"{before}://"
        rest = f"{MASK}@{rest.rpartition('@')[2]}" if _is_ambiguous(rest) else re.sub("^[^/?#]*@", "", rest)
    return shown + rest


def _read_certificates(path: Path) -> str:
    with path.open(encoding="latin-1") as file:
        text = file.read(LONGEST_CERTIFICATES + 1)
    if len(text) > LONGEST_CERTIFICATES:
        raise OSError(f"{path} is larger than {LONGEST_CERTIFICATES >> 20} MiB")
    return text


def authority_file(given: str, subject: str = CA_VARIABLE) -> str | None:
    """`given` is a file on the controller, or its content, which is all that a survey can give."""
    if not given:
        return None
    path = Path(given).expanduser() if "-----BEGIN" not in given else None
    try:
        # A field of one line turns line ends into spaces, or leaves them as the two characters.
        blocks = re.findall(r"BEGIN CERTIFICATE-----([^-]*)-----END", _read_certificates(path) if path else given)
        bodies = ("\n".join(block.replace("\\n", " ").split()) for block in blocks)
        text = "".join(f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n" for body in bodies)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (OSError, ValueError) as error:
        reason = "it holds no certificate in PEM form" if isinstance(error, (ssl.SSLError, ValueError)) else error
        raise Failure(Finding("bad-input", subject, f"{subject} is not valid: {reason}.")) from None
    # The mirror may redirect to an object store, which the system's authorities vouch for.
    text += "".join(map(ssl.DER_cert_to_PEM_cert, ssl.create_default_context().get_ca_certs(binary_form=True)))
    with tempfile.NamedTemporaryFile("w", dir=temporary_folder(), suffix=".pem", delete=False) as file:
        file.write(text)
    return file.name


def _is_same_host(url: str, target: str) -> bool:
    """A mirror's credentials stay with it, and are never sent with less protection than the user chose."""
    old, new = urlsplit(url), urlsplit(target)
    if new.scheme == old.scheme:
        return new.netloc == old.netloc
    return (new.scheme, new.hostname) == ("https", old.hostname)


def _ask(url: str, authority: str | None, method: str, headers: Mapping[str, str] | None = None) -> IO[bytes] | str:
    """The answer, or where it redirects to."""
    # A "/" in a password would make the user name pass for the host, and the error would quote the rest.
    if _is_ambiguous(url.partition("://")[2]):
        raise ValueError("the URL is ambiguous; percent-encode its password, and any other @")
    login, options = re.match(r"\w+://([^/]*)@", url), dict[str, Any](method=method, ca_path=authority)
    options["headers"] = headers
    if login:
        name, __, password = map(unquote, login.group(1).partition(":"))
        options.update(url_username=name, url_password=password, force_basic_auth=True)
    bare = re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    try:
        answer: IO[bytes] = urls.open_url(
            bare, timeout=STALL_SECONDS, decompress=False, follow_redirects="none", **options
        )
    except urllib.error.HTTPError as error:
        target = urljoin(bare, error.headers.get("Location", "")) if error.headers else ""
        if not HTTPStatus.MULTIPLE_CHOICES <= error.code < HTTPStatus.BAD_REQUEST or not is_url(target):
            raise
        return target.replace("://", f"://{login.group(1)}@", 1) if login and _is_same_host(bare, target) else target
    return answer


def request(
    url: str, authority: str | None, method: str = "GET", headers: Mapping[str, str] | None = None
) -> IO[bytes]:
    # On a redirect, open_url sends the login to every host or to none. requests replaces the login with the one in
    # ~/.netrc, and keeps the first host's proxy whatever no_proxy says.
    for __ in range(MOST_REDIRECTS):
        answer = _ask(url, authority, method, headers)
        if not isinstance(answer, str):
            return answer
        url = answer
    raise OSError("it redirects without end")


def redirect_of(url: str, authority: str | None) -> str:
    """The path to which the server points, without going there. Empty if it answers by itself."""
    answer = _ask(url, authority, "GET")
    if isinstance(answer, str):
        return unquote(urlsplit(answer).path)
    answer.close()
    return ""


def explain(error: Exception, otherwise: str) -> tuple[str, str]:
    """The reason, and the remedy."""
    reason = without_password(str(getattr(error, "reason", error))).rstrip(".")
    if "CERTIFICATE_VERIFY_FAILED" in f"{error} {reason}":
        return f"its certificate is not trusted ({reason})", f"name its certificate authority in {CA_VARIABLE}."
    if getattr(error, "code", None) == HTTPStatus.UNAUTHORIZED:
        return "it wants credentials, or other ones", "give them as https://USER:PASSWORD@HOST/, or in ~/.netrc."
    return reason, otherwise
