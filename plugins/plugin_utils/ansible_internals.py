"""Every use of Ansible's private parts. They change between its releases, so tests/cores runs this on two more."""

from __future__ import annotations

import contextlib
import copy
import functools
import multiprocessing
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible import constants, context, template
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.splitter import parse_kv
from ansible.playbook.helpers import load_list_of_blocks
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import become_loader, connection_loader
from ansible.utils.vars import load_extra_vars

from ..module_utils.rules.plans.job_kinds import PLAYBOOKS
from ..module_utils.rules.reports.commands import LEFT_OUT, Command

DEFAULT_SSH_ARGS = "-C -o ControlMaster=auto -o ControlPersist=60s"
COLLECTION = Path(__file__).resolve().parents[2]
ROLES = ("prepare", "node", "finish", "_common", "_rollback")


def temporary_folder() -> Path:
    """On the controller. It ends with the ansible-playbook process."""
    return Path(constants.DEFAULT_LOCAL_TMP)


def is_debugging() -> bool:
    return bool(constants.DEFAULT_DEBUG)


def default_strategy() -> str:
    return str(constants.DEFAULT_STRATEGY)


def roles_path() -> list[str]:
    return list(constants.DEFAULT_ROLES_PATH)


def plain(value: Any) -> Any:
    """Ansible marks text with subclasses of str, which libyaml and pathlib refuse before ansible-core 2.19."""
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(plain, value))
    return str.__str__(value) if isinstance(value, str) else value


def load_yaml(path: str) -> Any:
    return DataLoader().load_from_file(path)


@dataclass(frozen=True)
class CommandLine:
    """`pairs` has each `-e NAME=VALUE ...` as Ansible splits it. The tags include those of Ansible's configuration."""

    playbooks: list[str]
    extra_vars: list[str]
    pairs: list[dict[str, Any]]
    tags: list[str]
    skip_tags: list[str]
    start_at_task: str
    only_lists: bool


def command_line() -> CommandLine:
    given = context.CLIARGS
    return CommandLine(
        playbooks=list(given.get("args") or ()),
        extra_vars=list(map(str, load_extra_vars(DataLoader()))),
        pairs=[parse_kv(each) for each in given.get("extra_vars") or () if each and each[0] not in "@[{"],
        tags=sorted(set(given.get("tags") or ()) - {"all"}),
        skip_tags=sorted(given.get("skip_tags") or ()),
        start_at_task=given.get("start_at_task") or "",
        only_lists=any(given.get(each) for each in ("listhosts", "listtasks", "listtags", "syntax")),
    )


def _typed(*options: tuple[str, str, object]) -> list[str]:
    """The options that differ from their defaults. Each is given as its key, its flag and that default."""
    words = []
    for key, flag, default in options:
        value = context.CLIARGS.get(key)
        values = list(value) if isinstance(value, (list, tuple)) else [value]
        if value and default not in (value, values):
            words += [word for each in values for word in ([flag] if each is True else [flag, str(each)])]
    return words


def _given(text: str) -> str | dict[str, object]:
    if text.startswith("@"):
        return text
    return dict(plain(DataLoader().load(text) if text[0] in "[{" else parse_kv(text)))


def command() -> Command:
    """That of this ansible-playbook, from its parsed options. One that is not listed here could hold a secret."""
    access = _typed(
        ("inventory", "-i", constants.DEFAULT_HOST_LIST),
        ("remote_user", "-u", constants.DEFAULT_REMOTE_USER),
        ("private_key_file", "--private-key", constants.DEFAULT_PRIVATE_KEY_FILE),
        ("connection", "-c", constants.DEFAULT_TRANSPORT),
        ("timeout", "-T", constants.DEFAULT_TIMEOUT),
        ("ask_pass", "--ask-pass", constants.DEFAULT_ASK_PASS),
        ("connection_password_file", "--connection-password-file", constants.CONNECTION_PASSWORD_FILE),
        ("become_method", "--become-method", constants.DEFAULT_BECOME_METHOD),
        ("become_user", "--become-user", constants.DEFAULT_BECOME_USER),
        ("become_ask_pass", "--ask-become-pass", constants.DEFAULT_BECOME_ASK_PASS),
        ("become_password_file", "--become-password-file", constants.BECOME_PASSWORD_FILE),
        ("ask_vault_pass", "--ask-vault-pass", constants.DEFAULT_ASK_VAULT_PASS),
        ("vault_password_files", "--vault-password-file", None),
        ("vault_ids", "--vault-id", None),
        ("forks", "--forks", constants.DEFAULT_FORKS),
    )
    # A ProxyCommand may hold a password.
    for key in ("ssh_common_args", "ssh_extra_args", "sftp_extra_args", "scp_extra_args"):
        access += [f"--{key.replace('_', '-')}={LEFT_OUT}"] if context.CLIARGS.get(key) else []
    choices = _typed(
        ("tags", "--tags", ["all"]),
        ("skip_tags", "--skip-tags", None),
        ("subset", "--limit", None),
        ("check", "--check", None),
        ("diff", "--diff", constants.DIFF_ALWAYS),
    )
    given = [_given(each) for each in context.CLIARGS.get("extra_vars") or () if each]
    return Command(list(context.CLIARGS.get("args") or ()), access, choices, given)


def is_the_collections(task_or_play: Any) -> bool:
    """A hook runs inside the collection's roles, but comes from a file of the user's."""
    if getattr(task_or_play, "action", "") == "ansible.builtin.validate_argument_spec" and task_or_play._role:
        return str(task_or_play._role.get_name()).startswith("evenkeel.cluster.")
    return _is_our_file(task_or_play.get_path().rpartition(":")[0])


@functools.cache
def _is_our_file(path: str) -> bool:
    """In a checkout, the user may keep files of their own beside the collection's."""
    file = Path(path).resolve()
    if file.parent == COLLECTION / "playbooks":
        return file.stem in (*PLAYBOOKS, "fetch") or file.stem.startswith("_")
    return any(file.is_relative_to(COLLECTION / "roles" / each) for each in ROLES)


def including_task(included_file: Any) -> Any:
    return included_file._task


@dataclass(frozen=True)
class Outcome:
    """A task's result on one host, as a callback is told of it."""

    host: str
    task: Any
    result: dict[str, Any]

    @classmethod
    def of(cls, told: Any) -> Outcome:
        """These have public names only from ansible-core 2.19."""
        prefix = "" if hasattr(told, "task") else "_"
        host, task, result = (getattr(told, prefix + name) for name in ("host", "task", "result"))
        return cls(str(host.get_name()), task, result)


def is_censored(result: Mapping[str, Any]) -> bool:
    """A rescue is given the result of a task with no_log whole."""
    return bool(result.get("_ansible_no_log"))


@dataclass(frozen=True)
class Variables:
    """One host's variables as the task sees them. Those in `raw` are not yet templated."""

    raw: dict[str, Any]
    templar: Any

    def value(self, name: str) -> Any:
        return plain(self.templar.template(self.raw[name]))


class Connection:
    """A task's connection to one host."""

    def __init__(self, action: ActionBase, variables: dict[str, Any]) -> None:
        self._action, self._plugin, self.variables = action, action._connection, variables
        self.name: str = plain(action._task.delegate_to or variables["inventory_hostname"])

    @property
    def address(self) -> str:
        with contextlib.suppress(KeyError, AnsibleError):
            return str(plain(self._plugin.get_option("host")))
        return self.name

    @property
    def is_windows(self) -> bool:
        return bool(getattr(self._plugin._shell, "_IS_WINDOWS", False))

    @property
    def typed_password(self) -> str:
        return str(self._action._play_context.password or "")

    @property
    def has_password(self) -> bool:
        return bool(self._plugin.get_option("password"))

    def ssh_command(self) -> list[str]:
        """Empty for any plugin but ssh. Only it knows what its options, the inventory and ansible.cfg add up to."""
        if self._plugin.transport != "ssh" or not hasattr(self._plugin, "_build_command"):
            return []
        program = self._plugin.get_option("ssh_executable")
        words = [os.fsdecode(word) for word in self._plugin._build_command(program, "ssh", "-T", self.address)]
        return words[words.index(program) :]

    def execute(self, module: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(plain(self._action._execute_module(module, dict(arguments), task_vars=self.variables)))

    def log_in(self) -> None:
        self._action._low_level_execute_command("true", sudoable=False)

    def reset(self) -> None:
        self._plugin.reset()

    @contextlib.contextmanager
    def unlogged(self) -> Iterator[None]:
        """Keep what passes to and from the host out of every log."""
        task, play_context = self._action._task, self._plugin._play_context
        before = task.no_log, play_context.no_log
        task.no_log = play_context.no_log = True
        try:
            yield
        finally:
            task.no_log, play_context.no_log = before

    def make_folder(self) -> str:
        """The task's temporary folder on the host."""
        return str(self._plugin._shell.tmpdir or self._action._make_tmp_path())

    def remove_folder(self) -> None:
        if self._plugin._shell.tmpdir:
            self._action._remove_tmp_path(self._plugin._shell.tmpdir)

    def forget_folder(self) -> None:
        self._plugin._shell.tmpdir = None

    def upload(self, source: str, destination: str) -> None:
        """Ansible's default connection would compress an archive again, at a fraction of the network's speed."""
        if self._plugin.transport == "ssh" and self._plugin.get_option("ssh_args") == DEFAULT_SSH_ARGS:
            self._plugin.set_option("ssh_args", "")
            # A second login may be refused, as where each needs a one-time password.
            try:
                with contextlib.suppress(AnsibleError):
                    self._action._transfer_file(source, destination)
                    return
            finally:
                self._plugin.set_option("ssh_args", DEFAULT_SSH_ARGS)
        self._action._transfer_file(source, destination)


class Context:
    """The task that an action plugin runs."""

    def __init__(self, action: ActionBase, variables: dict[str, Any]) -> None:
        self._action, self._task = action, action._task
        self.variables, self.connection = variables, Connection(action, variables)
        self.arguments: dict[str, Any] = self._task.args
        self.check_mode = bool(self._task.check_mode)
        self.shows_diff = bool(self._task.diff)

    @property
    def keeps_hosts_in_step(self) -> bool:
        """Whether the play ends each task on every host before it begins the next."""
        return str(self._task.get_play().strategy).rpartition(".")[2] not in ("free", "host_pinned")

    def environment(self) -> dict[str, str]:
        """The controller's variables, overlaid with the task's `environment`, as kubernetes.core's users expect."""
        own: dict[str, Any] = {}
        self._action._compute_environment_string(own)
        return {**os.environ, **{name: str(value) for name, value in own.items()}}

    def variables_of(self, host: str) -> Variables:
        """Unlike hostvars, these include the variables of the play and the role."""
        is_own = host == self.variables["inventory_hostname"]
        return Variables(self.variables, self._action._templar) if is_own else self._fresh_variables(host)

    def _fresh_variables(self, host: str) -> Variables:
        task, manager = copy.copy(self._task), self._task.get_variable_manager()
        task.delegate_to = None
        raw = manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(host), task=task)
        return Variables(raw, self._action._templar.copy_with_new_env(available_variables=raw))

    def parse_tasks(self, content: list[Any], folder: str) -> None:
        """Raise what Ansible would raise if it included these tasks from a file in that folder."""
        loader, manager = self._action._loader, self._task.get_variable_manager()
        home = loader.get_basedir()
        loader.set_basedir(folder)
        try:
            load_list_of_blocks(content, self._task.get_play(), loader=loader, variable_manager=manager)
        finally:
            loader.set_basedir(home)

    def load_tasks(self, path: str) -> Any:
        return self._action._loader.load_from_file(path)

    def read_file(self, path: str) -> bytes:
        """Decrypted, if it is in a vault."""
        return bytes(self._action._loader._get_file_contents(path)[0])

    def render(self, host: str, text: str, folder: str) -> str:
        """With that host's variables. `folder` is where includes and lookups look for files."""
        own = self.variables_of(host)
        known = {"ansible_managed": "Ansible managed", **own.raw, "ansible_search_path": [folder]}
        if hasattr(template, "trust_as_template"):
            templar = own.templar.copy_with_new_env(searchpath=[folder], available_variables=known)
            result = templar.template(template.trust_as_template(text), escape_backslashes=False)
        else:
            # A copy of the task's templar would run lookups with the task's variables.
            fresh = template.Templar(self._action._loader, known)
            templar = fresh.copy_with_new_env(environment_class=template.AnsibleEnvironment, searchpath=[folder])
            result = templar.do_template(text, preserve_trailing_newlines=True, escape_backslashes=False)
        return "" if result is None else str(plain(result))

    def connect_to(self, host: str) -> Connection:
        """Ansible gives a task one connection. This takes its task executor's steps, with another host's variables."""
        task, own = copy.copy(self._task), self._fresh_variables(host)
        task.delegate_to, variables, templar = None, own.raw, own.templar
        # The worker still has the play's context, with any typed password and none that belongs to the task's own host.
        worker: Any = multiprocessing.current_process()
        play = worker._play_context.set_task_and_variable_override(task=task, variables=variables, templar=templar)
        play.post_validate(templar=templar)
        play.remote_addr = play.remote_addr or host
        play.connection = templar.template(variables.get("ansible_connection") or task.get_play().connection)
        connection = connection_loader.get(play.connection, play, None, ansible_playbook_pid=str(os.getppid()))
        if connection is None:
            raise AnsibleError(f"there is no connection plugin {play.connection}")
        keywords = {**task.dump_attrs(), "timeout": play.timeout, "password": play.password}
        keywords = {key: value for key, value in {**keywords, "become_pass": play.become_pass}.items() if value}
        keywords.pop("retries", None)

        def configure(kind: str, plugin: Any) -> None:
            names = constants.config.get_plugin_vars(kind, plugin._load_name)
            options = templar.template({each: variables[each] for each in names if each in variables})
            # Before ansible-core 2.19, an omitted value stays behind as a marker.
            options = {each: value for each, value in options.items() if value != variables.get("omit", ...)}
            plugin.set_options(task_keys=keywords, var_options=options)

        configure("connection", connection)
        configure("shell", connection._shell)
        if boolean(play.become or False):
            connection.set_become_plugin(become_loader.get(play.become_method))
            configure("become", connection.become)
        loaders = self._action._loader, templar, self._action._shared_loader_obj
        return Connection(type(self._action)(task, connection, play, *loaders), variables)
