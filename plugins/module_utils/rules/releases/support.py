"""The newest Kubernetes that each release of Longhorn and KubeVirt supports. To add a release, add a line."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Iterator, Mapping

from ..findings import Finding
from .versions import Version


@dataclass(frozen=True)
class Matrix:
    """`newest` gives Kubernetes' minor version for each of the software's. Nothing is known of a later one."""

    title: str
    source: str
    newest: Mapping[tuple[int, int], int]


MATRICES = {
    # As of August 2026: the newest version in that table of any patch release. Longhorn tests its maintained releases
    # with each new Kubernetes, ahead of the table, so those have no line yet. The tables of v1.9 and v1.10 stop at
    # v1.33, and their lines name the Kubernetes that was current at their last patch release.
    "longhorn": Matrix(
        "Longhorn",
        "https://longhorn.io/docs/latest/best-practices/#kubernetes-version",
        {(1, 6): 31, (1, 7): 32, (1, 8): 33, (1, 9): 34, (1, 10): 35},
    ),
    # As of July 2026. A release supports the three versions that were current when it came out.
    "kubevirt": Matrix(
        "KubeVirt",
        "https://github.com/kubevirt/sig-release/blob/main/releases/k8s-support-matrix.md",
        {
            (0, 59): 26,
            (1, 0): 27,
            (1, 1): 28,
            (1, 2): 29,
            (1, 3): 30,
            (1, 4): 31,
            (1, 5): 32,
            (1, 6): 33,
            (1, 7): 34,
            (1, 8): 35,
            (1, 9): 36,
        },
    ),
}


def _newest_for(matrix: Matrix, installed: str) -> int | None:
    """A release that is older than the table supports no more than its first line."""
    match = re.match(r"v?(\d{1,5})\.(\d{1,5})\b", installed)
    later = [key for key in matrix.newest if match and key >= (int(match[1]), int(match[2]))]
    return matrix.newest[min(later)] if later else None


def check(installed: Mapping[str, str], newest_server: Version, target: Version) -> Iterator[Finding]:
    """A minor version that a server has already is no step of ours, so its patch releases pass."""
    for name, version in installed.items():
        matrix = MATRICES[name]
        newest = _newest_for(matrix, version)
        if newest is not None and target.minor > max(newest, newest_server.minor):
            problem = (
                f"{matrix.title} {version} supports no Kubernetes after v1.{newest}, and the target is {target}. "
                f"See {matrix.source}"
            )
            nearer = f"go to v1.{newest} first, and then " if newest > newest_server.minor else ""
            yield Finding("kubernetes-unsupported", name, problem, f"{nearer}upgrade {matrix.title}.", waivable=True)
