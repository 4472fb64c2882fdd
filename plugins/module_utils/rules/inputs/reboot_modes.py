"""The values of evenkeel_reboot."""

from __future__ import annotations

ALWAYS, IF_REQUIRED, RESTART_ONLY, NEVER = "always", "if-required", "restart-only", "never"
MODES = (ALWAYS, IF_REQUIRED, RESTART_ONLY, NEVER)
REBOOTING = (ALWAYS, IF_REQUIRED)
# What a host's OS says when it is asked whether it needs a reboot.
ASKS, CONTENT, UNKNOWN = "yes", "no", "unknown"


def mode(value: object) -> str:
    word = str(value).strip().lower().replace("_", "-")
    word = {"true": ALWAYS, "yes": ALWAYS, "false": NEVER, "no": NEVER}.get(word, word)
    if word not in MODES:
        raise ValueError(f"{value!r} is none of {', '.join(MODES)}")
    return word


def verdict_of(said: str) -> str:
    """Read the output of `needs-restarting -r`. Its exit status is the same for a yes and for an error."""
    text = said.lower()
    if "reboot is required" in text:
        return ASKS
    return CONTENT if "not be necessary" in text or "probably not necessary" in text else UNKNOWN
