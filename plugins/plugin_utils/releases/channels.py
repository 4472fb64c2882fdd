"""Asks a channel server which release a channel names."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace
from urllib.parse import quote

from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.releases.distributions import Distribution
from ...module_utils.rules.releases.routes import VIA
from ...module_utils.rules.releases.versions import Version
from ..terminal import say
from . import sources, web


@dataclass(frozen=True)
class ChannelServer:
    """`location` is where the files are to come from. It and `url` are upstream's if they are empty."""

    distribution: Distribution
    architecture: str
    url: str
    location: str
    authority: str

    def _ask(self, channel: str, instead: str) -> Version:
        url = f"{(self.url or self.distribution.channels).rstrip('/')}/{quote(channel)}"
        try:
            release = Version.find(web.redirect_of(url, web.authority_file(self.authority)))
            reason, remedy = "it names no release", f"check the channel's name, or {instead}"
        except web.ERRORS as error:
            release = None
            reason, remedy = web.explain(error, instead)
        if release is None:
            problem = f"Cannot use {web.without_password(url)}: {reason}."
            raise Failure(Finding("channel-unknown", channel, problem, remedy))
        return release

    def _revision_with_files(self, release: Version) -> Version:
        """Past a minor version's end of life, upstream publishes further revisions for its paying customers only."""
        revisions = [replace(release, revision=number) for number in range(release.revision, 0, -1)]
        # The preflight says why the files cannot be read.
        with contextlib.suppress(*web.ERRORS):
            for each in revisions if len(revisions) > 1 else ():
                if sources.has_files(self.location, each, self.architecture, self.authority):
                    return each
        return release

    def _without_files(self, channel: str, named: Version, earlier: Version) -> str:
        place = f"in {web.without_password(self.location)}" if self.location else "in public"
        return f"The channel {channel} names {named}, which has no files {place}. The revision {earlier} has them."

    def target(self, channel: str) -> Version:
        named = self._ask(channel, f"name a release, such as v1.33.4+{self.distribution.revision}1.")
        earlier = self._revision_with_files(named)
        if earlier != named:
            problem = self._without_files(channel, named, earlier)
            raise Failure(Finding("artifact-missing", channel, problem, f"use -e evenkeel_version={earlier}."))
        return named

    def hop(self, channel: str) -> Version:
        """The servers only pass through it, so an earlier revision will do."""
        named = self._ask(channel, f"name a release of {channel} for the servers to pass through, in {VIA}.")
        if f"v{named.major}.{named.minor}" != channel or named.distribution != self.distribution:
            problem = f"The channel server answers {named} for {self.distribution.title}'s channel {channel}."
            raise Failure(Finding("channel-unknown", channel, problem, "check evenkeel_channel_url."))
        earlier = self._revision_with_files(named)
        if earlier != named:
            say(f"{self._without_files(channel, named, earlier)} It is taken instead.")
        return earlier
