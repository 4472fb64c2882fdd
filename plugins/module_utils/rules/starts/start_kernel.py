"""What the kubelet and RKE2's profiles demand of the host: sysctls, the cgroup version and an account."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from ..config.configuration import TRUE, Configuration, Value
from ..findings import Finding
from ..releases import known_problems
from ..releases.distributions import RKE2
from ..releases.versions import Version
from . import start_paths
from .start_conditions import Conditions
from .start_files import Load, mapping, parsed
from .start_findings import will_not_start
from .start_settings import is_cis, named

SYSCTLS = {
    "vm.overcommit_memory": "1",
    "vm.panic_on_oom": "0",
    "kernel.panic": "10",
    "kernel.panic_on_oops": "1",
    "kernel.keys.root_maxkeys": "1000000",
    "kernel.keys.root_maxbytes": "25000000",
}
# The kernel boots with a value that the kubelet refuses. That of panic_on_oops depends on how the kernel was built.
_WRONG_AT_BOOT = ("vm.overcommit_memory", "kernel.panic")
# Of files with one name, the last folder's counts. /run/sysctl.d does not outlast a reboot.
SYSCTL_FOLDERS = ("/lib/sysctl.d", "/usr/lib/sysctl.d", "/usr/local/lib/sysctl.d", "/etc/sysctl.d")
COMMAND_LINE = "/proc/cmdline"
_PROTECT = "protect-kernel-defaults"


def kubelet_files(configuration: Configuration, conditions: Conditions, target: Version) -> list[str]:
    """The kubelet's configuration files. A later one outranks an earlier one."""
    flags = configuration.flags_of("kubelet-arg")
    main = [flags["config"].text] if "config" in flags else []
    given = sorted(conditions.drop_ins(flags["config-dir"].text).values()) if "config-dir" in flags else []
    if target.minor < known_problems.FIRST_WITH_KUBELET_DROP_INS:
        return [*main, *given]
    # Each start writes its defaults anew, and copies what the flags name to these places among the drop-ins.
    places = {name: [path] for name, path in conditions.drop_ins(start_paths.kubelet_drop_ins(configuration)).items()}
    places.pop(f"00-{configuration.distribution.name}-defaults.conf", None)
    if main:
        places["10-cli-config.conf"] = main
    places["20-cli-config-dir"] = given
    return list(dict.fromkeys(path for name in sorted(places) for path in places[name]))


class _Kubelet:
    def __init__(self, configuration: Configuration, conditions: Conditions, load: Load, files: Sequence[str]) -> None:
        self._flags = configuration.flags_of("kubelet-arg")
        self._documents = {path: mapping(parsed(conditions, path, load)) for path in files}

    def switch(self, flag: str, field: str) -> tuple[bool, str] | None:
        """Whether a switch is on, and what says so. None if nothing does."""
        documents = self._documents.items()
        given = [Value(str(each[field]), f"`{field}` ({path})") for path, each in documents if field in each]
        if flag in self._flags:
            given.append(Value(self._flags[flag].text, f"`{flag}` in `kubelet-arg` ({self._flags[flag].origin})"))
        return (given[-1].text in TRUE, given[-1].origin) if given else None


def _protected_by(configuration: Configuration, kubelet: _Kubelet) -> str:
    """The setting with which the start checks the sysctls. Without one, the kubelet sets them."""
    if is_cis(configuration):
        return named(configuration, "profile")
    is_on, source = kubelet.switch(_PROTECT, "protectKernelDefaults") or (
        configuration.is_true(_PROTECT),
        named(configuration, _PROTECT),
    )
    return source if is_on else ""


def _at_boot(conditions: Conditions) -> dict[str, Value]:
    found = {}
    for word in conditions.text(COMMAND_LINE).split():
        name, __, text = word.partition("=")
        if name == "panic" or name.startswith("sysctl."):
            name = "kernel.panic" if name == "panic" else name[len("sysctl.") :].replace("/", ".")
            found[name] = Value(text, "the kernel's command line")
    files = {name: path for folder in SYSCTL_FOLDERS for name, path in conditions.drop_ins(folder).items()}
    for __, path in sorted(files.items()):
        for number, line in enumerate(conditions.text(path).splitlines(), 1):
            pair = re.fullmatch(r"-?([\w./]+)\s*=\s*(-?\d+)(?:\s.*)?", line.strip())
            if pair:
                found[pair[1].replace("/", ".")] = Value(pair[2], f"{path}, line {number}")
    return found


def _sysctls(node: str, source: str, conditions: Conditions, *, reboots: bool) -> Iterator[Finding]:
    at_boot = _at_boot(conditions) if reboots else {}
    for name, wanted in SYSCTLS.items():
        if conditions.sysctls.get(name, wanted) != wanted:
            fact = f"it is {conditions.sysctls[name]}"
        elif name in at_boot and at_boot[name].text != wanted:
            fact = f"a reboot sets it to {at_boot[name].text} ({at_boot[name].origin})"
        elif reboots and name not in at_boot and name in _WRONG_AT_BOOT:
            fact = "no file in /etc/sysctl.d sets it after a reboot"
        else:
            continue
        fix = f"set `{name}={wanted}` in a file in /etc/sysctl.d and run `sysctl --system`"
        yield will_not_start(node, name, f"{source} needs the sysctl {name} to be {wanted}, and {fact}", fix)


def accounts(configuration: Configuration) -> list[str]:
    has_profile = configuration.distribution == RKE2 and configuration.text("profile")
    return ["etcd"] if has_profile and configuration.role == "server" else []


def _accounts(node: str, configuration: Configuration, conditions: Conditions) -> Iterator[Finding]:
    for kind, missing in (("user", conditions.missing_users), ("group", conditions.missing_groups)):
        for name in missing:
            cause = f"{named(configuration, 'profile')} needs the {kind} {name}, which does not exist"
            yield will_not_start(node, f"{name}-{kind}", cause, f"create it with `{kind}add --system {name}`")


def _cgroups(node: str, kubelet: _Kubelet, target: Version) -> Iterator[Finding]:
    by_default = target.minor >= known_problems.FIRST_WITHOUT_CGROUP_V1
    fails, source = kubelet.switch("fail-cgroupv1", "failCgroupV1") or (by_default, "")
    if fails:
        because = f" with {source}" if source else ""
        cause = f"the host has cgroup v1, on which the kubelet of {target} exits{because}"
        fix = "boot with `systemd.unified_cgroup_hierarchy=1`, or add `fail-cgroupv1=false` to `kubelet-arg`"
        yield will_not_start(node, "cgroup-v1", cause, fix)


def check(
    node: str, configuration: Configuration, conditions: Conditions, load: Load, target: Version, *, reboots: bool
) -> Iterator[Finding]:
    kubelet = _Kubelet(configuration, conditions, load, kubelet_files(configuration, conditions, target))
    source = _protected_by(configuration, kubelet)
    if source:
        yield from _sysctls(node, source, conditions, reboots=reboots)
    yield from _accounts(node, configuration, conditions)
    if conditions.has_cgroup_v1:
        yield from _cgroups(node, kubelet, target)
