"""Release names, and which steps between releases are safe."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Iterable

from ..findings import Finding
from .distributions import BY_NAME, K3S, RKE2, Distribution

EXAMPLE = "v1.33.4+rke2r1"
_FINAL = 10**6
_NUMBER = r"(0|[1-9][0-9]{0,4})"
_KUBERNETES = rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:[-~]rc{_NUMBER})?"
_RELEASE = re.compile(rf"{_KUBERNETES}(?:[-+~]|%2B)(rke2r|k3s){_NUMBER}", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int
    patch: int
    revision: int
    candidate: int = _FINAL
    flavor: str = RKE2.name

    @classmethod
    def parse(cls, text: str) -> Version:
        text = text.strip()
        match = _RELEASE.fullmatch(text)
        if match:
            major, minor, patch, candidate, kind, revision = match.groups()
            flavor = K3S.name if kind.lower() == K3S.revision else RKE2.name
            return cls(int(major), int(minor), int(patch), int(revision), int(candidate or _FINAL), flavor)
        if bare(text):
            spellings = " or ".join(f"{bare(text)}+{each.revision}1" for each in BY_NAME.values())
            raise ValueError(f"{text!r} lacks the revision: write it as {spellings} or the like")
        raise ValueError(f"{text!r} is not a release such as {EXAMPLE} or v1.33.4+k3s1")

    @classmethod
    def find(cls, text: str) -> Version | None:
        """The first release that a longer text names."""
        match = _RELEASE.search(text)
        return cls.parse(match.group()) if match else None

    @property
    def distribution(self) -> Distribution:
        return BY_NAME[self.flavor]

    @property
    def kubernetes(self) -> str:
        return f"v{self.major}.{self.minor}.{self.patch}"

    @property
    def tag(self) -> str:
        """The spelling in image tags, which is also safe in file names."""
        return str(self).replace("+", "-")

    @property
    def in_rpm(self) -> str:
        return re.sub("[-+]", "~", str(self)[1:])

    @property
    def on_node(self) -> str:
        """What the kubelet reports: it leaves out the candidate number."""
        return f"{self.kubernetes}+{self.distribution.revision}{self.revision}"

    def __str__(self) -> str:
        candidate = "" if self.candidate == _FINAL else f"-rc{self.candidate}"
        return f"{self.kubernetes}{candidate}+{self.distribution.revision}{self.revision}"


def bare(text: str) -> str:
    """The usual spelling of a Kubernetes version that lacks the revision. Empty for any other text."""
    match = re.fullmatch(_KUBERNETES, text.strip(), re.IGNORECASE)
    return f"v{match.group().lower().lstrip('v').replace('~', '-')}" if match else ""


def channel(text: str) -> str:
    """The usual spelling of a channel. Empty for any other text."""
    match = re.fullmatch(rf"stable|latest|testing|v?(1\.{_NUMBER})", text.strip().lower())
    return (f"v{match.group(1)}" if match.group(1) else match.group()) if match else ""


def check_step(node: str, names: Iterable[str], target: Version, *, server: bool) -> Finding | None:
    """Explain why a node that shows these releases cannot go straight to the target, if that is so."""
    known = [version for version in map(Version.find, names) if version]
    # A candidate's kubelet passes itself off as the final release.
    echoes = {version.on_node for version in known if version.candidate != _FINAL}
    known = [version for version in known if str(version) not in echoes]
    if not known:
        return None
    if known[0].flavor != target.flavor:
        own = known[0].distribution
        problem = f"{node} runs {own.title}, and {target} is a release of {target.distribution.title}."
        remedy = f"choose one such as {target.kubernetes}+{own.revision}1."
        return Finding("wrong-distribution", node, problem, remedy)
    if max(known) > target:
        problem = f"{node} is on {max(known)}, so {target} would be a downgrade."
        remedy = f"choose {max(known)} or later. The only way back is the playbook evenkeel.cluster.rollback."
        return Finding("downgrade", node, problem, remedy)
    oldest = min(known)
    # A drained agent keeps no state, so one that lags may catch up with its servers in one step.
    if server and (target.major, target.minor) > (oldest.major, oldest.minor + 1):
        minors = range(oldest.minor + 1, target.minor) if target.major == oldest.major else [oldest.minor + 1]
        stops = ", then to ".join(f"the latest v{oldest.major}.{minor}" for minor in minors[:10])
        problem = f"{node} is on {oldest}, so {target} would skip a minor version."
        remedy = f"upgrade to {stops}, then to {target}. The playbook evenkeel.cluster.upgrade does so in one run."
        return Finding("skipped-minor", node, problem, remedy)
    return None
