"""Reads the user's evenkeel_ variables."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import yaml

from ...module_utils.rules.findings import Failure, Finding, refuse
from ...module_utils.rules.inputs import reboot_modes, settings
from ...module_utils.rules.inputs.settings import PREFIX, Settings
from ...module_utils.rules.plans.job_kinds import PARTICULAR, JobKind
from ..ansible_internals import Variables
from ..releases.web import without_password
from ..task import Task


def structure_of(value: object, name: str) -> object:
    """Read YAML or JSON that came as text, from a survey or from a file."""
    try:
        return yaml.safe_load(str(value)) if isinstance(value, str) else value
    except yaml.YAMLError as error:
        problem = f"{name} is neither YAML nor JSON: {' '.join(str(error).split())}"
        raise Failure(Finding("bad-input", name, problem)) from None


def given(variables: Variables, names: Iterable[str] = settings.NAMES) -> tuple[dict[str, Any], list[Finding]]:
    """The values without their prefix, and why some cannot be read."""
    values, unread = {}, []
    for name in [name for name in names if PREFIX + name in variables.raw]:
        key = PREFIX + name
        try:
            # Size comes first, as templating and YAML take long over a huge value.
            refuse([settings.too_large(name, variables.raw[key])])
            values[name] = structure_of(variables.value(key), key) if name == "gates" else variables.value(key)
        except Failure as failure:
            unread += failure.findings
        except RecursionError:
            unread.append(Finding("bad-input", key, f"{key} is not valid: it is nested too deeply."))
    return values, unread


def parse(values: Mapping[str, object], kind: JobKind) -> Settings:
    """Passwords in URLs are left out, so that the result can be kept in a file."""
    names_version = kind.takes_version and bool(str(values.get("version") or "").strip())
    unused = set(PARTICULAR) - {*kind.needs, *kind.uses}
    read = settings.read(values, with_version=kind.needs_version or names_version)
    read = replace(read, **{name: getattr(Settings(), name) for name in unused})
    reboot = read.reboot or (reboot_modes.ALWAYS if kind.reboots else reboot_modes.NEVER)
    artifacts, channel_url = map(without_password, (read.artifacts, read.channel_url))
    gates = [{**gate, "prometheus": without_password(gate["prometheus"])} for gate in read.gates]
    return replace(read, reboot=reboot, artifacts=artifacts, channel_url=channel_url, gates=gates)


def with_passwords(task: Task, host: str = "") -> Settings:
    """The run's settings, or else the host's own, for a request to a mirror, a channel server or Prometheus."""
    own = task.run.host_state(host).read().settings if host else None
    known = task.context.variables_of(host or task.run.setup.read().first)
    urls = given(known, ["artifacts", "channel_url", "gates"])[0]
    return replace(own or task.run.settings, **settings.read_values(urls)[0])


def referred_to(variables: Mapping[str, Any]) -> set[str]:
    """`variables` are not yet templated. An earlier job's result may quote the very name that it refused."""
    names = [name for name in variables if name.startswith(PREFIX) and name != f"{PREFIX}result"]
    texts = [str(variables[name]) for name in names if not settings.too_large("artifacts_ca", variables[name])]
    return {word for text in texts if "{{" in text or "{%" in text for word in re.findall(r"\w+", text)}


def misspellings(
    variables: Mapping[str, Any], extra_vars: Collection[str] = (), also_known: Collection[str] = ()
) -> list[Finding]:
    """A registered result, or a name that ours refer to, is the user's own."""
    odd = settings.unknown_variables(list(variables), extra_vars, also_known)
    used = referred_to(variables) if odd else set()

    def is_own(name: str) -> bool:
        is_registered = name not in extra_vars and isinstance(variables[name], Mapping) and "changed" in variables[name]
        return name in used or is_registered

    return [each for each in odd if not is_own(each.object)]
