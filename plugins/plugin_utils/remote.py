"""Reaches the task's host. A host that cannot be reached is a finding: Ansible would drop it and go on."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import signal
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils.rules import durations
from ..module_utils.rules.config.sources import Sources
from ..module_utils.rules.findings import RERUN, Failure, Finding, NotYet
from ..module_utils.rules.hosts import matching
from ..module_utils.rules.hosts.hosts import Host
from .config import known_settings

CALL_SECONDS, STAGING_SECONDS = 120, 3600
DEFAULT_SSH_ARGS = "-C -o ControlMaster=auto -o ControlPersist=60s"
PASSWORDS = ("ansible_ssh_password", "ansible_ssh_pass", "ansible_password")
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


def plain(value: Any) -> Any:
    """Ansible marks text with subclasses of str, which libyaml and pathlib refuse before ansible-core 2.19."""
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(plain, value))
    return str.__str__(value) if isinstance(value, str) else value


def refuse_debugging(secret: str) -> None:
    if constants.DEFAULT_DEBUG:
        problem = f"With ANSIBLE_DEBUG on, Ansible would print {secret}."
        raise Failure(Finding("bad-input", "ANSIBLE_DEBUG", problem, "turn it off, and use -vvvv instead."))


class Remote:
    def __init__(self, action: ActionBase, variables: dict[str, Any]) -> None:
        self._action, self._variables = action, variables
        self.name = str(action._task.delegate_to or variables["inventory_hostname"])
        self.discovered: dict[str, Any] = {}

    @property
    def address(self) -> str:
        with contextlib.suppress(KeyError, AnsibleError):
            return str(self._action._connection.get_option("host"))
        return self.name

    @property
    def python(self) -> str:
        """For a task that has run a module, but has not asked the host."""
        named = str(self._variables.get("ansible_python_interpreter", ""))
        known = self.discovered.get("discovered_interpreter_python")
        return str(known or (named if re.fullmatch(r"/[\w./-]+", named) else "python3"))

    def login(self) -> dict[str, Any]:
        """How Ansible's ssh plugin reaches this host, without the password. Empty for any other plugin.

        Only the plugin knows what its options, the inventory and ansible.cfg add up to, and has no public way to tell.
        """
        connection = self._action._connection
        if connection.transport != "ssh" or not hasattr(connection, "_build_command"):
            return {}
        program = connection.get_option("ssh_executable")
        words = [os.fsdecode(word) for word in connection._build_command(program, "ssh", "-T", self.address)]
        return {"command": words[words.index(program) :], "has_password": bool(connection.get_option("password"))}

    def password_of(self, host: str) -> str:
        """From the inventory, or else from --ask-pass."""
        known = self._variables["hostvars"][host]
        own = (known[name] for name in PASSWORDS if name in known)
        return str(next(own, None) or self._action._play_context.password or "")

    @contextlib.contextmanager
    def _connected(self, seconds: int) -> Iterator[None]:
        connection = self._action._connection
        try:
            with _deadline(seconds):
                yield
        except (AnsibleConnectionFailure, _Silence) as error:
            connection._shell.tmpdir = None
            if isinstance(error, _Silence):
                with contextlib.suppress(AnsibleError, _Silence), _deadline(CALL_SECONDS):
                    connection.reset()
            reason = " ".join(str(error).split()) or f"no answer within {durations.show(seconds)}"
            remedy = f"restore the connection, or name the node in evenkeel_exclude_nodes; then {RERUN}."
            raise NotYet(
                Finding("host-unreachable", self.name, f"Cannot reach {self.name}: {reason}", remedy)
            ) from None
        except AnsibleError as error:
            raise Failure(Finding("host-error", self.name, f"On {self.name}: {error}")) from None

    def _execute(self, module: str, arguments: Mapping[str, Any], seconds: int) -> dict[str, Any]:
        if getattr(self._action._connection._shell, "_IS_WINDOWS", False):
            raise Failure(matching.unsupported(self.name, f"{self.name} runs Windows."))
        with self._connected(seconds):
            answer: dict[str, Any] = self._action._execute_module(module, dict(arguments), task_vars=self._variables)
        self.discovered.update(answer.get("ansible_facts", {}))
        return dict(plain(answer))

    def _call(self, operation: str, seconds: int = CALL_SECONDS, **arguments: object) -> dict[str, Any]:
        answer = self._execute("evenkeel.cluster.internal_host", {"operation": operation, **arguments}, seconds)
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
        refuse_debugging("the secrets in the nodes' configuration")
        try:
            with self._unlogged():
                sources = Sources(**self._call("sources")["sources"])
        except NotYet as trouble:
            if CENSORED not in trouble.findings[0].problem:
                raise
            # Ansible has withheld why SSH failed, too.
            with self._connected(CALL_SECONDS):
                self._action._low_level_execute_command("true", sudoable=False)
            raise
        return known_settings.learn(self.name, sources)

    def call(self, operation: str, seconds: int = CALL_SECONDS, **arguments: object) -> dict[str, Any]:
        known = known_settings.load(self.name) or self._read_configuration()
        answer = self._call(operation, seconds, known=known, **arguments)
        if "stale" in answer:
            answer = self._call(operation, seconds, known=self._read_configuration(), **arguments)
        if "stale" in answer:
            problem = f"The configuration on {self.name} keeps changing."
            raise NotYet(Finding("config-invalid", self.name, problem, f"stop what writes it, then {RERUN}."))
        return answer

    def call_unlogged(self, operation: str, **arguments: Any) -> dict[str, Any]:
        with self._unlogged():
            return self.call(operation, **arguments)

    def facts(self, operation: str = "facts", reboot: str = "") -> Host:
        host = Host.from_data(self.call(operation, reboot=reboot)["host"])
        addresses = list(dict.fromkeys([self.address, *host.addresses])) if host.is_server else []
        return replace(host, name=self.name, addresses=addresses)

    @contextlib.contextmanager
    def _unlogged(self) -> Iterator[None]:
        """Keep what passes to and from the host out of every log."""
        task, context = self._action._task, self._action._connection._play_context
        logging = task.no_log, context.no_log
        task.no_log = context.no_log = True
        try:
            yield
        finally:
            task.no_log, context.no_log = logging

    def admin_kubeconfig(self, path: str) -> str:
        """Empty unless the host is a server."""
        refuse_debugging("the cluster's admin key")
        with self._unlogged():
            answer = self._execute("ansible.legacy.slurp", {"src": path}, CALL_SECONDS)
        return base64.b64decode(answer.get("content", "")).decode()

    def upload(self, files: Mapping[str, str], announce: Callable[[str], None]) -> str:
        """Copy the controller's files under the given names, and return the folder that they are in."""
        shell = self._action._connection._shell
        with self._connected(CALL_SECONDS):
            folder = str(shell.tmpdir or self._action._make_tmp_path())
        for name, path in files.items():
            announce(f"copying {name}")
            with self._connected(STAGING_SECONDS):
                self._transfer(path, shell.join_path(folder, name))
        return folder

    def _transfer(self, source: str, destination: str) -> None:
        """Ansible's default connection would compress an archive again, at a fraction of the network's speed."""
        connection = self._action._connection
        if connection.transport == "ssh" and connection.get_option("ssh_args") == DEFAULT_SSH_ARGS:
            connection.set_option("ssh_args", "")
            # A second login may be refused, as where each needs a one-time password.
            try:
                with contextlib.suppress(AnsibleError):
                    self._action._transfer_file(source, destination)
                    return
            finally:
                connection.set_option("ssh_args", DEFAULT_SSH_ARGS)
        self._action._transfer_file(source, destination)

    def close(self) -> None:
        shell = self._action._connection._shell
        if shell.tmpdir:
            with contextlib.suppress(NotYet, Failure), self._connected(CALL_SECONDS):
                self._action._remove_tmp_path(shell.tmpdir)
            shell.tmpdir = None
