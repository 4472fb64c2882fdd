"""The user's variables. Each accepts a string, which is all that a survey or `-e name=value` can give."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass, field, fields
from typing import Any, Callable, Collection, Iterable, Mapping

from ansible.module_utils.parsing.convert_bool import boolean

from .. import durations, labels
from ..findings import Failure, Finding, warning
from ..plans import overlaps
from ..releases import versions
from ..releases.versions import EXAMPLE, Version
from . import gates, reboot_modes, windows

Reader = Callable[[object], Any]
PREFIX = "evenkeel_"
RUN_WIDE = (
    "addon_timeout",
    "version",
    "via",
    "artifacts",
    "artifacts_ca",
    "channel_url",
    "cluster_name",
    "backup_dir",
    "confirm_rollback",
    "kubeconfig",
    "context",
    "allow_downtime",
    "exclude_nodes",
    "waivers",
    "gates",
    "remove_finalizers",
    "max_unavailable",
    "topology_key",
    "stop_after",
    "node_selector",
    "window",
    "reboot",
    "node",
    "reason",
    "hook_before_run",
    "hook_at_end",
    "hook_on_failure",
)
# The playbooks and roles set these, and an extra variable would override them.
NOT_EXTRA = ("hook", "claim", "job")
# Names from other tools, which are spelt like none of ours.
INSTEAD = {
    r"dry_?run|check(_mode|_only)?|noop|simulate|plan_only": "to see the plan and change nothing, use --check.",
    r"(skip|ignore|except|excluded?)_(node|host)s?|skip": "did you mean evenkeel_exclude_nodes?",
    r"limit|nodes|only(_nodes|_hosts)?": "to take only some nodes, use --limit or evenkeel_node_selector.",
    r"serial|concurrency|parallel|batch_size": "did you mean evenkeel_max_unavailable?",
}
# In characters. The items of a list count together.
LONGEST_VALUE, LONGEST_LIST, LONGEST_CERTIFICATES = 4096, 64 << 10, 1 << 20
DEEPEST_VALUE, LONGEST_REASON = 20, 400


@dataclass(frozen=True)
class Settings:
    version: str = ""
    via: list[str] = field(default_factory=list)
    artifacts: str = ""
    artifacts_ca: str = ""
    channel_url: str = ""
    report_dir: str = "evenkeel-report"
    cluster_name: str = ""
    backup_dir: str = ""
    confirm_rollback: str = ""
    kubeconfig: str = ""
    context: str = ""
    allow_downtime: bool = False
    keep_pods: bool = False
    exclude_nodes: list[str] = field(default_factory=list)
    waivers: list[str] = field(default_factory=list)
    leave_pods: list[str] = field(default_factory=list)
    delete_pods: list[str] = field(default_factory=list)
    stop_vms: list[str] = field(default_factory=list)
    remove_finalizers: list[str] = field(default_factory=list)
    gates: list[dict[str, Any]] = field(default_factory=list)
    gate_timeout: float = 300
    drain_timeout: float = 600
    start_timeout: float = 900
    workload_timeout: float = 600
    migration_timeout: float = 1800
    volume_timeout: float = 6 * 3600
    volume_stall_timeout: float = 900
    addon_timeout: float = 600
    max_unavailable: str = "1"
    topology_key: str = ""
    stop_after: int = 0
    node_selector: str = ""
    soak: float = 0
    window: list[str] = field(default_factory=list)
    reboot: str = ""
    config_dir: str = ""
    node: str = ""
    reason: str = ""
    hook_before_run: list[str] = field(default_factory=list)
    hook_before_drain: list[str] = field(default_factory=list)
    hook_after_drain: list[str] = field(default_factory=list)
    hook_patch: list[str] = field(default_factory=list)
    hook_after_start: list[str] = field(default_factory=list)
    hook_after_uncordon: list[str] = field(default_factory=list)
    hook_at_end: list[str] = field(default_factory=list)
    hook_on_failure: list[str] = field(default_factory=list)
    hook_timeout: float = 3600

    def hook(self, moment: str) -> list[str]:
        return list(getattr(self, f"hook_{moment}"))

    @property
    def target(self) -> Version:
        return Version.parse(self.version)


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"it takes text, not {type(value).__name__}")
    return value.strip()


def flag(value: object) -> bool:
    try:
        return bool(boolean(value))
    except TypeError:
        raise ValueError(f"{value!r} is neither true nor false") from None


def names(value: object) -> list[str]:
    """Read a list, or one string of names between commas, spaces or line ends."""
    items = value if isinstance(value, (list, tuple)) else [value]
    if not all(isinstance(item, (str, int)) for item in items):
        raise ValueError(f"{value!r} is not a list of names")
    return [word for item in items for word in re.findall(r"""[^][\s,"']+""", str(item))]


def one_name(value: object) -> str:
    if len(names(value)) != 1:
        raise ValueError("it takes the name of one node")
    return names(value)[0]


def _shaped(pattern: str, shape: str) -> Callable[[object], list[str]]:
    def read(value: object) -> list[str]:
        for name in names(value):
            if not re.fullmatch(pattern, name):
                raise ValueError(f"{name!r} is not of the form {shape}")
        return names(value)

    return read


def paths(value: object) -> list[str]:
    """Like names, but a path may hold spaces."""
    items = value if isinstance(value, (list, tuple)) else [value]
    return [part.strip() for item in items for part in re.split("[,\n]", text(item)) if part.strip()]


def count(value: object) -> int:
    # Zero could mean none as well as no limit.
    if not re.fullmatch("0*[1-9][0-9]{0,8}", str(value).strip()):
        raise ValueError(f"{value!r} is not a number of nodes from 1 up; for no limit, leave it blank")
    return int(str(value))


def selector(value: object) -> str:
    labels.selector(text(value))
    return text(value)


def location(value: object) -> str:
    """A slip in a URL's scheme would make it a folder, whose name messages show with any password in it."""
    found = text(value)
    if not re.match("(https?|file)://", found, re.IGNORECASE) and re.match(r"[\w+.-]+:/|https?/|[^/]*:[^/]*@", found):
        raise ValueError("it is neither a folder nor a URL that begins with https:// or http://")
    return found


def release(value: object) -> str:
    return str(Version.parse(str(value)))


def release_or_channel(value: object) -> str:
    """A release, or what the run turns into one: a channel, or a version without its revision."""
    if isinstance(value, float):
        raise ValueError(f"{value} is a number, and so may have lost a zero: write a channel as v1.30")
    return versions.channel(str(value)) or versions.bare(str(value)) or release(value)


pod_names = _shaped(r"[^/]+/[^/]+", "NAMESPACE/POD (either part may hold a *)")
waiver_keys = _shaped(r"[a-z-]+:.+", "ID:OBJECT, such as node-cordoned:agent-1")

NAMES = tuple(each.name for each in fields(Settings))
HOOKS = tuple(name.partition("_")[2] for name in NAMES if name.startswith("hook_") and name != "hook_timeout")
NODE_HOOKS = tuple(moment for moment in HOOKS if f"hook_{moment}" not in RUN_WIDE)
READERS: dict[str, Reader] = {
    "version": release,
    "via": lambda value: list(map(release, names(value))),
    "artifacts": location,
    "channel_url": location,
    "cluster_name": lambda value: str(value).strip(),
    "confirm_rollback": lambda value: str(value).strip(),
    "allow_downtime": flag,
    "keep_pods": flag,
    "exclude_nodes": names,
    "waivers": waiver_keys,
    "leave_pods": pod_names,
    "delete_pods": pod_names,
    "stop_vms": _shaped(r"[^/=]+/[^/=]+|[\w./-]+=[\w.-]*", "NAMESPACE/VM (either part may hold a *) or LABEL=VALUE"),
    "remove_finalizers": names,
    "gates": gates.read,
    "stable_for": durations.parse_or_zero,
    "max_unavailable": overlaps.read,
    "topology_key": lambda value: labels.key(text(value)),
    "stop_after": count,
    "node_selector": selector,
    "soak": durations.parse_or_zero,
    "window": windows.read,
    "reboot": reboot_modes.mode,
    "node": one_name,
    "reason": lambda value: " ".join(str(value).split()),
    **{f"hook_{moment}": paths for moment in HOOKS},
    **{name: durations.parse for name in (*NAMES, "timeout", "stall_timeout") if name.endswith("timeout")},
}


def _longest(name: str) -> int:
    if name == "artifacts_ca":
        return LONGEST_CERTIFICATES
    return LONGEST_LIST if isinstance(getattr(Settings(), name, None), list) else LONGEST_VALUE


def too_large(name: str, value: object, prefix: str = PREFIX) -> Finding | None:
    """Stops counting at the limit, as a few lines of YAML aliases can stand for gigabytes."""
    size, waiting = 0, [(value, 0)]
    while waiting:
        item, depth = waiting.pop()
        if isinstance(item, (Mapping, list, tuple)):
            parts = [*item, *item.values()] if isinstance(item, Mapping) else item
            size += len(parts)
            waiting += [(part, depth + 1) for part in parts]
        elif isinstance(item, str):
            size += len(item)
        if size > _longest(name) or depth > DEEPEST_VALUE:
            excess = f"is nested more than {DEEPEST_VALUE} deep" if depth > DEEPEST_VALUE else ""
            excess = excess or f"has more than {_longest(name):,} characters"
            return Finding("bad-input", prefix + name, f"{prefix}{name} is not valid: it {excess}.")
    return None


def _shortened(reason: str) -> str:
    """A reason quotes the value, and then says what is wrong with it."""
    half = LONGEST_REASON // 2
    return reason if len(reason) <= LONGEST_REASON else f"{reason[:half]} ... {reason[-half:]}"


def read_values(
    given: Mapping[str, object], prefix: str = "", more: Mapping[str, Reader] | None = None
) -> tuple[dict[str, Any], list[Finding]]:
    """Convert what was given. A blank value counts as not given, as an unanswered survey question is blank."""
    values, findings, readers = {}, [], {**READERS, **(more or {})}
    for name, value in given.items():
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        if excess := too_large(name, value, prefix):
            findings.append(excess)
            continue
        try:
            reader = release_or_channel if prefix and name == "version" else readers.get(name, text)
            values[name] = reader(value)
        except ValueError as error:
            findings.append(
                Finding("bad-input", prefix + name, f"{prefix}{name} is not valid: {_shortened(str(error))}.")
            )
    return values, findings


def read(given: Mapping[str, object], *, with_version: bool = True) -> Settings:
    values, findings = read_values({name: given[name] for name in given if with_version or name != "version"}, PREFIX)
    if with_version and "version" not in values and not any(each.object == "evenkeel_version" for each in findings):
        problem = "evenkeel_version is not set, and it has no default."
        findings.append(Finding("bad-input", "evenkeel_version", problem, f"add -e evenkeel_version={EXAMPLE}."))
    if findings:
        raise Failure(*findings)
    return Settings(**values)


def _advice(name: str, also_known: Collection[str]) -> str:
    """What was meant by a name that is close to one of ours. `name` is without its prefix."""
    known = [*NAMES, "hosts", *also_known]
    instead = [advice for pattern, advice in INSTEAD.items() if re.fullmatch(pattern, name) and name not in known]
    longer = [each for each in known if name and name in (each.partition("_")[0], each.rpartition("_")[2])]
    near = difflib.get_close_matches(name, known, 1, 0.7) or longer
    return next(iter(instead + [f"did you mean {PREFIX}{each}?" for each in near]), "")


def unknown_variables(
    variables: Iterable[str], extra_vars: Collection[str] = (), also_known: Collection[str] = ()
) -> list[Finding]:
    """Names that look like ours and are not. One that is near none of ours, and not from -e, may be the user's own."""
    known, found = {PREFIX + name for name in (*NAMES, "hosts", "result", *also_known)}, []
    for name in variables:
        prefix, __, rest = name.lower().replace("-", "_").partition("_")
        if name in [PREFIX + each for each in NOT_EXTRA]:
            if name in extra_vars:
                found.append(Finding("bad-input", name, f"The playbook itself sets {name}.", "do not give it with -e."))
            continue
        if name in known or not prefix.startswith("e") or not difflib.get_close_matches(prefix, [PREFIX[:-1]], 1, 0.8):
            continue
        problem = f"There is no variable {name}."
        if advice := _advice(rest, also_known):
            found.append(Finding("variable-misspelt", name, problem, advice, waivable=True))
        elif name in extra_vars and f"{prefix}_" == PREFIX:
            remedy = "see docs/reference/variables.md. If it is your own, give it another prefix."
            found.append(Finding("variable-unknown", name, problem, remedy, waivable=True))
        elif name.startswith(PREFIX):
            found.append(warning("variable-unknown", name, f"The collection has no variable {name}, and ignores it."))
    return found


def without_effect(name: str, playbook: str) -> Finding:
    remedy = "to take only some nodes, use --limit." if name == "node" else "leave it out."
    return Finding("bad-input", PREFIX + name, f"The playbook {playbook} makes no use of {PREFIX}{name}.", remedy)


def missing(name: str) -> Finding:
    example = {"node": "evenkeel_node=agent-1", "reason": """'evenkeel_reason="new disk"'"""}[name]
    return Finding(
        "bad-input", PREFIX + name, f"{PREFIX}{name} is not set, and it has no default.", f"add -e {example}."
    )


def stray_words(pairs: Mapping[str, object]) -> Finding | None:
    """Ansible drops the `b` of `-e "evenkeel_exclude_nodes=a, b"`. The words are not shown, as they may be secret."""
    words = str(pairs.get("_raw_params", "")).split()
    ours = [name for name in (*pairs, *words) if name.startswith(PREFIX)]
    if not (words and ours):
        return None
    problem = f"The -e that gives {ours[0]} has a word that is not NAME=VALUE, which Ansible would drop."
    remedy = f"give each name a value, and quote a value with spaces twice: -e '{ours[0]}=\"a, b\"'."
    return Finding("bad-input", ours[0], problem, remedy)


def disagreements(host: str, own: Settings, run: Settings) -> list[Finding]:
    remedy = "set it once for the whole cluster, or with -e. Among several clusters, choose one with evenkeel_hosts."
    return [
        Finding("bad-input", PREFIX + name, f"{host} has another {PREFIX}{name} than the first host.", remedy)
        for name in RUN_WIDE
        if getattr(own, name) != getattr(run, name)
    ]


def in_one_play_only(prepared: Settings, own: Settings, unset: Settings) -> list[Finding]:
    """The variables that only one of the roles prepare and node was given, although the other needs them."""
    found = []
    for name in [name for name in NAMES if name not in ("version", "report_dir", "node")]:
        earlier, now, default = (getattr(each, name) for each in (prepared, own, unset))
        if now not in (earlier, default) if name in RUN_WIDE else now == default != earlier:
            problem = f"The roles prepare and node were given different values of {PREFIX}{name}."
            found.append(Finding("bad-input", PREFIX + name, problem, "set it in the inventory, or in both plays."))
    return found
