"""Calls an operation on a host. A host that cannot be reached is a finding: Ansible would drop it and go on."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import signal
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.host import operations
from ..module_utils.host.operations import Answer, ThisHost
from ..module_utils.rules import durations
from ..module_utils.rules.config.sources import Sources
from ..module_utils.rules.findings import RERUN, Failure, Finding, NotYet
from ..module_utils.rules.hosts import matching
from ..module_utils.rules.hosts.hosts import Host
from . import certificates
from .ansible_internals import Connection, is_debugging
from .config import known_settings
from .state.records import Login

Arguments = ParamSpec("Arguments")
CALL_SECONDS, STAGING_SECONDS = 120, 3600
SECONDS: dict[object, int] = {
    **dict.fromkeys([operations.stage, operations.pull, operations.back_up, operations.check_backup], STAGING_SECONDS),
    operations.answer_probe: 30,
}
# What they are given, or answer, may hold a secret.
UNLOGGED = (
    operations.start_conditions,
    operations.read_files,
    operations.order_configuration,
    operations.logs,
    operations.read_backup,
    operations.keep_report,
)
CENSORED = "censored due to no log"
NO_PYTHON = re.compile(r"SyntaxError|minimum of Python|python[\d.]*: (No such file|not found)|interpreter.* not found")


class _Silence(BaseException):
    """Not an Exception, or the connection plugin would retry."""


@contextlib.contextmanager
def _deadline(seconds: int) -> Iterator[None]:
    """SSH to a host that has lost power can hang for hours."""

    def ring(*_: object) -> None:
        raise _Silence

    handler = signal.signal(signal.SIGALRM, ring)
    earlier = signal.alarm(seconds)
    try:
        yield
    finally:
        left = signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
        signal.alarm(max(1, earlier - (seconds - left)) if earlier else 0)


def _refuse_debugging(secret: str) -> None:
    if is_debugging():
        problem = f"With ANSIBLE_DEBUG on, Ansible would print {secret}."
        raise Failure(Finding("bad-input", "ANSIBLE_DEBUG", problem, "turn it off, and use -vvvv instead."))


class Remote:
    def __init__(self, connection: Connection) -> None:
        self._connection, self.name = connection, connection.name
        self.discovered: dict[str, Any] = {}
        # Each call tells the host that this run is alive. The host then leaves any revert to it.
        self.heartbeat = ""

    @property
    def address(self) -> str:
        return self._connection.address

    @property
    def python(self) -> str:
        """For a task that has run a module, but has not asked the host."""
        named = str(self._connection.variables.get("ansible_python_interpreter", ""))
        known = self.discovered.get("discovered_interpreter_python")
        return str(known or (named if re.fullmatch(r"/[\w./-]+", named) else "python3"))

    def login(self) -> Login | None:
        command = self._connection.ssh_command()
        return Login(command, self._connection.has_password) if command else None

    @contextlib.contextmanager
    def _connected(self, seconds: int) -> Iterator[None]:
        try:
            with _deadline(seconds):
                yield
        except (AnsibleConnectionFailure, _Silence) as error:
            self._connection.forget_folder()
            if isinstance(error, _Silence):
                with contextlib.suppress(AnsibleError, _Silence), _deadline(CALL_SECONDS):
                    self._connection.reset()
            reason = " ".join(str(error).split()) or f"no answer within {durations.show(seconds)}"
            remedy = f"restore the connection, or name the node in evenkeel_exclude_nodes; then {RERUN}."
            finding = Finding("host-unreachable", self.name, f"Cannot reach {self.name}: {reason}", remedy)
            raise NotYet(finding) from None
        except AnsibleError as error:
            raise Failure(Finding("host-error", self.name, f"On {self.name}: {error}")) from None

    def _execute(self, module: str, arguments: Mapping[str, Any], seconds: int) -> Answer:
        if self._connection.is_windows:
            raise Failure(matching.unsupported(self.name, f"{self.name} runs Windows."))
        with self._connected(seconds):
            answer = self._connection.execute(module, arguments)
        self.discovered.update(answer.get("ansible_facts", {}))
        return answer

    def _send(self, request: Mapping[str, Any], seconds: int) -> Answer:
        answer = self._execute("evenkeel.cluster._host", request, seconds)
        if answer.get("failed"):
            said = " ".join(str(answer.get(key) or "") for key in ("msg", "module_stderr", "module_stdout")).strip()
            if NO_PYTHON.search(said):
                remedy = "install it (RHEL 8: python3.11; SLES 15: python311) and set ansible_python_interpreter."
                problem = f"{self.name} lacks Python 3.8 or later, or the newer one that this ansible-core needs."
                raise Failure(Finding("host-python", self.name, problem, remedy))
            # A reboot may have taken the temporary folder with it.
            self.close()
            raise Failure(Finding("host-error", self.name, f"On {self.name}: {said[-1500:]}"))
        if "not_yet" in answer:
            raise NotYet(*(Finding(**each) for each in answer["not_yet"]), progress=answer["progress"])
        if "refusal" in answer:
            raise Failure(*(Finding(**each) for each in answer["refusal"]))
        return answer

    def _read_configuration(self) -> dict[str, Any]:
        _refuse_debugging("the secrets in the nodes' configuration")
        try:
            with self._connection.unlogged():
                sources = Sources(**self._send({"operation": "sources"}, CALL_SECONDS)["sources"])
        except NotYet as trouble:
            if CENSORED not in trouble.findings[0].problem:
                raise
            # Ansible has withheld why SSH failed, too.
            with self._connected(CALL_SECONDS):
                self._connection.log_in()
            raise
        return known_settings.learn(self.name, sources)

    def call(
        self,
        operation: Callable[Concatenate[ThisHost, Arguments], Answer],
        *_: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Answer:
        """Run the function on the host."""
        given = json.loads(json.dumps(named, default=vars))
        request = {"operation": operation.__name__, "arguments": given, "heartbeat": self.heartbeat}
        seconds = SECONDS.get(operation, CALL_SECONDS)
        known = known_settings.load(self.name) or self._read_configuration()
        with self._connection.unlogged() if operation in UNLOGGED else contextlib.nullcontext():
            answer = self._send({**request, "known": known}, seconds)
            if "stale" in answer:
                answer = self._send({**request, "known": self._read_configuration()}, seconds)
        if "stale" in answer:
            problem = f"The configuration on {self.name} keeps changing."
            raise NotYet(Finding("config-invalid", self.name, problem, f"stop what writes it, then {RERUN}."))
        return answer

    def _host(self, answer: Answer) -> Host:
        host = Host.from_data(answer["host"])
        addresses = list(dict.fromkeys([self.address, *host.addresses])) if host.is_server else []
        return replace(host, name=self.name, addresses=addresses)

    def facts(self) -> Host:
        return self._host(self.call(operations.facts))

    def inspect(self, *, asks_os: bool) -> Host:
        """The facts, and all else that the preflight wants to know. The OS can be asked whether it needs a reboot."""
        answer = self.call(operations.inspect, asks_os=asks_os)
        host, ending = self._host(answer), certificates.near_expiry(answer["certificates"], answer["time"])
        return replace(host, inspection=replace(host.inspection, certificates=ending))

    def certificates(self) -> dict[str, float]:
        answer = self.call(operations.certificates)
        return certificates.near_expiry(answer["certificates"], answer["time"])

    def admin_kubeconfig(self, path: str) -> str:
        """Empty unless the host is a server."""
        _refuse_debugging("the cluster's admin key")
        with self._connection.unlogged():
            answer = self._execute("ansible.legacy.slurp", {"src": path}, CALL_SECONDS)
        return base64.b64decode(answer.get("content", "")).decode()

    def upload(self, files: Mapping[str, str], announce: Callable[[str], None]) -> str:
        """Copy the controller's files under the given names, and return the folder that they are in."""
        with self._connected(CALL_SECONDS):
            folder = self._connection.make_folder()
        for name, path in files.items():
            announce(f"copying {name}")
            with self._connected(STAGING_SECONDS):
                self._connection.upload(path, f"{folder.rstrip('/')}/{name}")
        return folder

    def close(self) -> None:
        with contextlib.suppress(NotYet, Failure), self._connected(CALL_SECONDS):
            self._connection.remove_folder()
        self._connection.forget_folder()
