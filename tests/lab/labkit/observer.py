"""Watches a run from outside and judges it. It shares no code with the collection."""

from __future__ import annotations

import contextlib
import http.client
import itertools
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from . import fragile, kube, network, processes, sample_app
from .evictions import Evictions
from .places import HARM, MEMBERS, SWITCH, Node, nodes
from .support import LabError

PERIOD, REQUEST_PERIOD, MOST_OPEN_REQUESTS = 0.4, 0.1, 64
ETCD_METRICS_PORT = 2381
FAILURES_SHOWN = 5


@dataclass
class Verdict:
    members: int
    fewest_members: int
    window: int = 1
    most_out: list[str] = field(default_factory=list)
    beside_a_server: list[str] = field(default_factory=list)
    order_out: list[str] = field(default_factory=list)
    cordoned_seconds: Counter[str] = field(default_factory=Counter)
    restarted: list[str] = field(default_factory=list)
    restarts: Counter[str] = field(default_factory=Counter)
    evictions: Counter[str] = field(default_factory=Counter)
    skews: set[str] = field(default_factory=set)
    fewest_serving: int | None = None
    requests: int = 0
    failed_by_service: Counter[str] = field(default_factory=Counter)
    # For each failed request: when it was sent, to which Service and through which node, and what came of it.
    failures: list[str] = field(default_factory=list)
    # None without the fragile applications.
    failed_jobs: list[str] | None = None
    old_processes: list[str] = field(default_factory=list)
    harm: list[str] | None = None
    versions: dict[str, str] = field(default_factory=dict)
    samples: int = 0

    @property
    def failed_requests(self) -> int:
        return self.failed_by_service.total()

    def checks(self) -> list[tuple[bool, str]]:
        quorum = self.members // 2 + 1
        found = [(len(self.most_out) <= self.window, f"most nodes out at once: {len(self.most_out)}")]
        if self.window > 1:
            found.append(
                (not self.beside_a_server, f"out beside a server: {', '.join(self.beside_a_server) or 'none'}")
            )
        # One or two members cannot keep a quorum through a restart.
        if self.members > quorum:
            text = f"fewest etcd members serving: {self.fewest_members} of {self.members} (quorum is {quorum})"
            found.append((self.fewest_members >= quorum, text))
        if self.fewest_serving is not None:
            text = f"fewest application pods answering: {self.fewest_serving} (budget is {sample_app.BUDGET})"
            found.append((self.fewest_serving >= sample_app.BUDGET, text))
        if self.failed_jobs is not None:
            lost = ", ".join(f"{x} {count}" for x in fragile.NODE_PORTS if (count := self.failed_by_service[x]))
            found.append((not lost, f"requests that the fragile applications lost: {lost or 'none'}"))
            found.append((not self.failed_jobs, f"Jobs that failed: {', '.join(self.failed_jobs) or 'none'}"))
        if self.harm is not None:
            found.append((not self.harm, f"volumes or VMs harmed: {'; '.join(self.harm) or 'none'}"))
        found.append((not self.skews, f"unsupported mixes of versions: {'; '.join(sorted(self.skews)) or 'none'}"))
        left = ", ".join(self.old_processes) or "none"
        return [*found, (not self.old_processes, f"processes of an old release left: {left}")]

    @property
    def safe(self) -> bool:
        return all(passed for passed, _ in self.checks())

    def __str__(self) -> str:
        versions = ", ".join(f"{count} on {version}" for version, count in Counter(self.versions.values()).items())
        requests = f"       requests to the applications' Services: {self.failed_requests} of {self.requests} failed"
        most = max(self.evictions.values(), default=0)
        evictions = f"       evictions: {self.evictions.total()}, of {len(self.evictions)} pods; at most {most} of one"
        return "\n".join(
            [
                f"Observer: {'SAFE' if self.safe else 'UNSAFE'} ({self.samples} samples)",
                *(f"  {'ok  ' if passed else 'FAIL'} {text}" for passed, text in self.checks()),
                *([requests] if self.requests else []),
                *(f"         {failure}" for failure in self.failures[:FAILURES_SHOWN]),
                *([evictions] if most else []),
                f"       restarted: {', '.join(self.restarted) or 'no node'}",
                f"       nodes: {versions or 'unknown, as no apiserver answers'}",
            ]
        )


def _problem(namespace: str, address: str, port: int, path: str) -> str:
    """Empty if the request is answered."""
    # The time-out is long because a node on two busy cores is slow, not down. A dead one refuses at once.
    connection = http.client.HTTPConnection(address, port, timeout=5)
    try:
        with network.inside(namespace):
            connection.request("GET", path)
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return repr(error)
    finally:
        connection.close()
    return "" if status == http.HTTPStatus.OK else f"status {status}"


def _answers(namespace: str, address: str, port: int, path: str) -> bool:
    return not _problem(namespace, address, port, path)


def _harm() -> list[str] | None:
    """What the stand-ins for Longhorn and KubeVirt have suffered, if the lab has them."""
    return HARM.read_text().splitlines() if HARM.exists() else None


def skew_among(versions: Mapping[str, str]) -> str:
    """Kubernetes' policy: apiservers within one minor version, and each kubelet up to three behind them all."""
    minors = {name: int(version.split(".")[1]) for name, version in versions.items()}
    servers = [minor for name, minor in minors.items() if name.startswith("server")]
    agents = [minor for name, minor in minors.items() if name.startswith("agent")]
    if servers and (max(servers) - min(servers) > 1 or any(not max(servers) - 3 <= x <= min(servers) for x in agents)):
        return ", ".join(f"{name} on 1.{minor}" for name, minor in sorted(minors.items()))
    return ""


def window_of(command: Sequence[str]) -> int:
    """How many agents the command's own words allow out at once."""
    return int(max(re.findall(r"evenkeel_max_unavailable=(\d+)(?![\d%])", " ".join(command)), key=int, default=1))


class Observer:
    """Use as `with Observer() as observer:`, then read `observer.verdict`. `window` agents may be out together."""

    def __init__(self, window: int = 1) -> None:
        self._members = list(map(Node, MEMBERS.read_text().split()))
        self.verdict = Verdict(members=len(self._members), fewest_members=len(self._members), window=window)
        self._services = processes.services()
        self._last_services = dict(self._services)
        self._earlier_harm = len(_harm() or ())
        self._last_look = time.monotonic()
        self._done = threading.Event()
        self._crashes: list[Exception] = []
        self._evictions = Evictions()
        self.verdict.evictions = self._evictions.counts
        looks = [self._look_at_nodes, self._look_at_etcd, self._evictions.look]
        # While the API is down, the nodes that it last showed as cordoned or NotReady get no requests.
        self._in_service, self._closed = nodes(), set[str]()
        self._ports: dict[str, int] = {}
        self._earlier_jobs: set[str] | None = None
        with contextlib.suppress(LabError):
            looks += [self._look_at_application] if sample_app.pods() else []
            if sample_app.has_service():
                self._ports["web"] = sample_app.NODE_PORT
            if fragile.is_deployed():
                self._ports.update(fragile.NODE_PORTS)
                self._earlier_jobs = fragile.failed_jobs()
        looks += [self._send_requests] if self._ports else []
        self._threads = [threading.Thread(target=self._repeat, args=(look,)) for look in looks]

    def __enter__(self) -> Self:
        self._look_at_nodes()
        self._evictions.look()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()
        if self._crashes:
            raise LabError("The observer stopped watching.") from self._crashes[0]
        self._look_at_nodes()
        if self._earlier_jobs is not None:
            self.verdict.failed_jobs = sorted(fragile.failed_jobs() - self._earlier_jobs)
        harm = _harm()
        self.verdict.harm = harm and harm[self._earlier_harm :]
        versions = self.verdict.versions
        self.verdict.old_processes = sorted(
            f"{process.node}: {process.name}"
            for process in processes.scan()
            if process.node in versions and process.is_older_than(versions[process.node])
        )

    def _repeat(self, look: Callable[[], None]) -> None:
        try:
            while not self._done.wait(PERIOD):
                look()
        except Exception as error:  # noqa: BLE001 (raised again on exit: a blind observer must not say SAFE)
            self._crashes.append(error)

    def _look_at_nodes(self) -> None:
        verdict, now = self.verdict, time.monotonic()
        out, names = set[str](), {node.address: node.name for node in nodes()}
        with contextlib.suppress(LabError):
            for item in kube.get("/api/v1/nodes")["items"]:
                address = next((each["address"] for each in item["status"].get("addresses", ())), "")
                name = names.get(address) or item["metadata"]["name"]
                verdict.versions[name] = item["status"]["nodeInfo"]["kubeletVersion"]
                if item["spec"].get("unschedulable"):
                    verdict.cordoned_seconds[name] += now - self._last_look  # type: ignore[assignment]
                if item["spec"].get("unschedulable") or not kube.is_ready(item):
                    out.add(name)
            self._closed = set(out)
            verdict.skews |= {skew_among(verdict.versions)} - {""}
        services = processes.services()
        for node in nodes():
            if node.name not in services:
                out.add(node.name)
            if services.get(node.name) != self._services.get(node.name) and node.name not in verdict.restarted:
                verdict.restarted.append(node.name)
        verdict.restarts.update(name for name, pid in services.items() if self._last_services.get(name) != pid)
        self._last_services.update(services)
        self._in_service = [node for node in nodes() if node.name not in out | self._closed] or nodes()
        verdict.most_out = max(verdict.most_out, sorted(out), key=len)
        if len(out) > 1 and any(name.startswith("server") for name in out):
            verdict.beside_a_server = sorted({*verdict.beside_a_server, *out})
        verdict.order_out += sorted(out - set(verdict.order_out))
        verdict.samples += 1
        self._last_look = now

    def _look_at_etcd(self) -> None:
        path = "/health?serializable=true"
        serving = sum(_answers(server.namespace, "127.0.0.1", ETCD_METRICS_PORT, path) for server in self._members)
        self.verdict.fewest_members = min(self.verdict.fewest_members, serving)

    def _send_requests(self) -> None:
        """As a load balancer does: to each Service's port on each node that is in service, in turn, with no retry."""
        answers, turn = [], itertools.count()
        with ThreadPoolExecutor(MOST_OPEN_REQUESTS) as pool:
            while not self._done.wait(REQUEST_PERIOD):
                choices = self._in_service
                node, now = choices[next(turn) % len(choices)], datetime.now(UTC).time()
                for name, port in self._ports.items():
                    sent = f"{now.isoformat('milliseconds')} {name} through {node.name}"
                    answers.append((name, sent, pool.submit(_problem, SWITCH, node.address, port, "/")))
        self.verdict.requests = len(answers)
        self.verdict.failed_by_service = Counter(name for name, _, answer in answers if answer.result())
        self.verdict.failures = [f"{sent}: {answer.result()}" for _, sent, answer in answers if answer.result()]

    def _serving(self, asked: set[str]) -> int:
        addresses = {pod["status"]["podIP"] for pod in sample_app.pods() if "podIP" in pod["status"]} - asked
        asked |= addresses
        return sum(_answers(SWITCH, address, sample_app.PORT, "/") for address in addresses)

    def _look_at_application(self) -> None:
        with contextlib.suppress(LabError):
            asked: set[str] = set()
            serving = self._serving(asked)
            # A pod that has just gone is slow to time out, and its successor may have come meanwhile.
            if serving < sample_app.BUDGET:
                serving += self._serving(asked)
            fewest = self.verdict.fewest_serving
            self.verdict.fewest_serving = serving if fewest is None else min(fewest, serving)
