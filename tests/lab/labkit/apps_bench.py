"""Counts the requests that the fragile applications lose in an upgrade. See docs/performance.md."""

from __future__ import annotations

from . import bench, cluster, fragile


def _boot() -> None:
    cluster.up(version=bench.OLD)
    fragile.deploy()


def compare() -> None:
    rows: list[tuple[object, ...]] = [("", *fragile.NODE_PORTS, "failed requests", "failed Jobs", "took")]
    for name, command in {bench.OURS: bench.UPGRADE, bench.BASELINE: bench.SCRIPT}.items():
        run = bench.measure(f"fragile-{name}", command, _boot)
        verdict = run.verdict
        each = [verdict.failed_by_service[service] for service in fragile.NODE_PORTS]
        total = f"{verdict.failed_requests} of {verdict.requests}"
        rows.append((name, *each, total, len(verdict.failed_jobs or ()), f"{run.seconds:.0f}s"))
    print(f"Five nodes from {bench.OLD} to {bench.NEW}, on {bench.hardware()}.")
    print(bench.table(rows))
