"""Whether a server may restart, going by the stage of a rotation of the key that encrypts Secrets."""

from __future__ import annotations

from ..findings import RERUN, Finding, warning

# The new key is only on one server's disk, and reaches the datastore when every Secret has been rewritten.
_RUNNING = ("rotate_keys", "reencrypt_request", "reencrypt_active")
# Steps of the older procedure. Each is saved to the datastore, and is meant to be followed by a restart.
_PAUSED = ("prepare", "rotate")


def key_rotation(node: str, annotation: str) -> Finding | None:
    """`annotation` is the Node's <program>.io/encryption-config-hash: a stage, a dash and a hash."""
    stage = annotation.partition("-")[0]
    if stage in _RUNNING:
        problem = f"{node} is encrypting Secrets with a new key (stage {stage}). A restart can leave them unreadable."
        remedy = f"wait until `secrets-encrypt status` on {node} shows reencrypt_finished, then {RERUN}."
        return Finding("key-rotation", node, problem, remedy, waivable=True)
    if stage in _PAUSED:
        problem = f"A rotation of the key that encrypts Secrets rests at the stage {stage} on {node}."
        return warning("key-rotation", node, problem, "take its next step only after this run has ended.")
    return None
