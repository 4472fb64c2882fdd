"""Which parts a node's turn has. Each is a task file of the role upgrade_node, so that no task is ever skipped."""

from __future__ import annotations

from .inputs import reboot_modes
from .inputs.settings import Settings
from .plans.plans import Entry

PAUSE, STAND_ASIDE, WHOLE = ["pause"], ["aside"], ["whole"]
_PLAIN = ["drain", "restart", "start", "uncordon", "release"]


def parts(entry: Entry, settings: Settings, *, soaks: bool) -> list[str]:
    """A part that is named `hook:MOMENT` runs that hook. An interrupted run may have got past the restart."""

    def hooks(*moments: str) -> list[str]:
        return [f"hook:{moment}" for moment in moments if settings.hook(moment)]

    while_empty = hooks("after_drain", "patch")
    out = [*hooks("before_drain"), "cordon" if settings.keep_pods else "drain", *while_empty]
    out += ["recheck"] * bool(while_empty) + ["restart"]
    back = ["start", *hooks("after_start"), "uncordon", *hooks("after_uncordon"), *["soak"] * soaks, "release"]
    chosen = out + back if entry.restarts else back
    return WHOLE if chosen == _PLAIN else chosen


def restart_title(entry: Entry, mode: str) -> str:
    work = "Killall" if entry.release else "Killall, swap"
    ends = {reboot_modes.ALWAYS: "and reboot", reboot_modes.IF_REQUIRED: "and reboot if the OS asks for it"}
    if entry.release and mode == reboot_modes.IF_REQUIRED:
        return "Killall and reboot, if the OS asks for it"
    return f"{work} {ends.get(mode, 'and start')}"
