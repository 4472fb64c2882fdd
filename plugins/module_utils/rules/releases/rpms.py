"""RKE2's packages: their names, repositories and version locks, and what dnf, yum and zypper are told."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Collection, Iterable, Mapping

from .versions import Version

OWN = ("rke2-common", "rke2-server", "rke2-agent")
POLICIES = ("rke2-selinux", "container-selinux")
ZYPPER = "zypper"
# GitHub turns the "~" of a release's asset into a ".".
_FILE = re.compile(r"([a-z][\w+-]*?)-(\d[^-]*)-([^-]+)\.(\w+)\.rpm")
_LOCK = re.compile(r"(?m)^(\d+:)?([A-Za-z][\w+.-]*?)-(\d+:)?(\d[^-\s]*-[^-\s]+?)(\.\*|\.(?:x86_64|aarch64|noarch))?$")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    release: str
    architecture: str

    @classmethod
    def of(cls, file_name: str) -> Package | None:
        match = _FILE.fullmatch(file_name)
        return cls(*match.groups()) if match else None

    @property
    def file(self) -> str:
        return f"{self.name}-{self.version}-{self.release}.{self.architecture}.rpm"

    @property
    def holds(self) -> Version | None:
        return Version.find(re.sub(r"\.(?=r)", "~", self.version))

    def suits(self, other: Package) -> bool:
        """Whether it is built for the same system, such as el9 on x86_64."""
        system = other.release.rpartition(".")[2]
        return self.architecture in (other.architecture, "noarch") and system in re.split("[._+]", self.release)


def choose(offered: Iterable[str], installed: Collection[str], target: Version) -> list[str]:
    """Among files, the newest build of each package that is installed, and of each policy that it may need."""
    own = {each.name: each for each in map(Package.of, installed) if each}
    chosen = {}
    for file in sorted(offered, key=lambda file: [int(number) for number in re.findall(r"\d+", file)]):
        package = Package.of(file)
        is_wanted = package and (package.name in POLICIES or (package.name in own and package.holds == target))
        if package and is_wanted and any(map(package.suits, own.values())):
            chosen[package.name] = file
    return sorted(chosen.values()) if set(chosen) & set(own) else []


def lacking(offered: Collection[str], installed: Collection[str], target: Version) -> list[str]:
    """Nothing if no RPM of the target is offered: the host's repositories are then meant to have them."""
    if not any(each and each.holds == target for each in map(Package.of, offered)):
        return []
    names = {each.name for each in map(Package.of, choose(offered, installed, target)) if each}
    absent = [each for each in map(Package.of, installed) if each and each.name not in names]
    return [Package(each.name, target.in_rpm, each.release, each.architecture).file for each in absent]


def for_minor(repositories: str, release: Version) -> str:
    """A copy of a .repo file, with RKE2's repositories turned on and those for one minor version moved to this."""
    sections = re.split(r"(?m)^(?=\[)", repositories)
    minor = f"{release.major}.{release.minor}"

    def moved(section: str) -> str:
        head = re.sub(r"(?m)^(\[.*?)\b1\.\d+\b", rf"\g<1>{minor}", section)
        urls = re.sub(r"(?m)^(baseurl *=.*[/_-]v?)1\.\d\d(?=[/_-]|\s*$)", rf"\g<1>{minor}", head)
        return re.sub(r"(?m)^enabled *=.*", "enabled=1", urls)

    is_ours = re.compile(r"(?mi)^(\[|baseurl *=).*rke2")
    return "".join(moved(section) if is_ours.search(section) else section for section in sections)


def move_locks(locks: str, versions: Mapping[str, str]) -> str:
    """A versionlock.list whose entries for these packages name what is installed now, as VERSION-RELEASE."""

    def move(entry: re.Match[str]) -> str:
        before, name, after, version, ending = (part or "" for part in entry.groups())
        return f"{before}{name}-{after}{versions.get(name, version)}{ending}"

    return _LOCK.sub(move, locks)


def is_held(name: str, texts: Iterable[str]) -> bool:
    """Whether a versionlock.list, zypper's locks or an `exclude` line holds this package."""
    text = "\n".join(texts)
    listed = re.findall(r"(?m)^(?:solvable_name *:|exclude(?:pkgs)? *=)(.*)", text)
    patterns = [entry[1] for entry in _LOCK.findall(text)] + " ".join(listed).replace(",", " ").split()
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def download(manager: str, names: Iterable[str], release: Version, to: str, repos: str, *, again: bool) -> list[str]:
    """`repos` is a folder to use in place of the host's. `again` fetches what is installed."""
    if manager == ZYPPER:
        options = [f"--pkg-cache-dir={to}", *([f"--reposd-dir={repos}", f"--cache-dir={to}/cache"] if repos else [])]
        install = ["install", "--download-only", "--no-recommends"]
        if again:
            install.append("--force")
        return [manager, "--non-interactive", *options, *install, *(f"{name}={release.in_rpm}" for name in names)]
    options = ["--disableplugin=versionlock", "--disableexcludes=all"]
    if repos:
        options.append(f"--setopt=reposdir={repos}")
    options += ["--refresh", "--setopt=install_weak_deps=0"] if manager == "dnf" else ["--setopt=metadata_expire=0"]
    install = ["reinstall" if again else "install", "--downloadonly", f"--downloaddir={to}"]
    return [manager, "--assumeyes", *options, *install, *(f"{name}-{release.in_rpm}" for name in names)]


def install(manager: str, verb: str, files: Iterable[str], scratch: str, *, trial: bool = False) -> list[str]:
    """Needs no repository, and so no network. `verb` is install, reinstall or downgrade. `scratch` is empty."""
    if manager == ZYPPER:
        options = ["--allow-unsigned-rpm", "--oldpackage"]
        if verb == "reinstall":
            options.append("--force")
        if trial:
            options.append("--dry-run")
        # Its --disable-repositories would also hide the one that it makes of the files.
        offline = ["--no-refresh", f"--reposd-dir={scratch}/repos", f"--cache-dir={scratch}/cache"]
        return [manager, "--non-interactive", *offline, "install", "--no-recommends", *options, *files]
    options = ["--noplugins", "--disablerepo=*", "--disableexcludes=all"]
    if trial:
        options.append("--setopt=tsflags=test")
    return [manager, "--assumeyes", *options, verb, *files]
