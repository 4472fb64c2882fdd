"""The commands `server` and `agent`: the start-up, in upstream's order."""

from __future__ import annotations

import atexit
import os
import signal
import socket
import string
import time
from collections.abc import Sequence

from . import agent, control_plane, datastore, helm, images, manifests, network, payload, pki, runtime, supervisor
from . import config as configuration
from .build import FAULT, IS_K3S, PROGRAM, RELEASE, TAG
from .config import Config
from .support import fatal, log, until, write


def _write_to_datastore(config: Config) -> None:
    for path in (config.etcd / "member/snap/db", config.data / "server/db/state.db"):
        if path.exists():
            path.touch()


def _misbehave_at_start(config: Config) -> None:
    """As real releases do, these fail once the service has rewritten its own files."""
    marker = config.agent / f"etc/failed-once-{TAG}"
    if FAULT == "fails-once" and not marker.exists():
        write(marker, "")
        fatal("failed to reconcile with local datastore: context deadline exceeded")
    if FAULT == "exits-at-start":
        fatal("this release cannot start")
    if FAULT == "fails-in-migration":
        _write_to_datastore(config)
        fatal("this release cannot migrate its data")
    for letter in string.ascii_lowercase if FAULT == "starts-slowly" else "":
        log(f"Unpacking the layer {letter}")
        time.sleep(3)


def _signal_ready() -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1", address)


def _end(*_: object) -> None:
    atexit._run_exitfuncs()
    os._exit(0)


def run(role: str, words: Sequence[str]) -> None:
    signal.signal(signal.SIGTERM, _end)
    config = configuration.load(role, words)
    configuration.check(config)
    log(f"Starting {PROGRAM} {role} {RELEASE}")
    stuck = FAULT == "never-ready" or (FAULT == "stale-sandbox" and control_plane.runs("etcd"))
    resets = config.values.get("cluster-reset")
    if resets:
        datastore.restore(config)
    if role == "server":
        pki.prepare_server(config)
        supervisor.serve(config)
        credentials = pki.node_credentials(config, config.name, config.address)
        for pod in ("kube-proxy", "kube-apiserver"):
            (config.agent / "pod-manifests" / f"{pod}.yaml").unlink(missing_ok=True)
    else:
        credentials = supervisor.join(config)
    programs = payload.programs() if IS_K3S else runtime.stage(config)
    if config.has_apiserver and not IS_K3S:
        manifests.copy_files(config, programs.parent)
    if config.has_etcd:
        write(config.etcd / "config", f"data-dir: {config.etcd}\n# {RELEASE}\n")
    _misbehave_at_start(config)
    network.prepare(config)
    agent.start_containerd(config, programs)
    images.import_all(config, programs)
    agent.start_kubelet(config, programs, credentials)
    images.collect_on_request(programs)
    if resets:
        control_plane.start_etcd(config)
        log("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now.", "error")
        # What it started is left running, as older releases leave it.
        os._exit(0)
    if role == "server":
        config.etcd.with_name("reset-flag").unlink(missing_ok=True)
        control_plane.start(config)
    agent.annotate_node(config)
    network.start_kube_proxy(config)
    until("Pod for etcd to be synced (no current running pod found)", lambda: not stuck)
    log(f"{PROGRAM} {role} is up and running")
    _signal_ready()
    if config.has_apiserver:
        manifests.start(config, programs.parent)
        helm.start(config)
    while True:
        signal.pause()
