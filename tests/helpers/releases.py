"""Release folders with something wrong in them."""

import io
import tarfile

from labkit import release

from .lab import NEW


def linked(folder, version=NEW, **other):
    """A folder like the release's own. `tarball` or `images` names a version to take that file from."""
    folder.mkdir(parents=True)
    for key, name in (("tarball", release.TARBALL), ("images", release.IMAGES)):
        (folder / name).symlink_to(release.folder_of(other.get(key, version)) / name)
    release.write_checksums(folder)
    return folder


def by_name(folder, *versions, fault=""):
    """A folder with a subfolder for each release. The last one has the fault."""
    folder.mkdir(exist_ok=True)
    for version in versions:
        (folder / version).unlink(missing_ok=True)
        (folder / version).symlink_to(release.folder_of(version, fault if version == versions[-1] else ""))
    return folder


def behind_link(folder, version, fault):
    """The release under a path that stays the same, whichever fault it has."""
    (folder / "files").unlink(missing_ok=True)
    (folder / "files").symlink_to(release.folder_of(version, fault))
    return folder / "files"


def repack(folder, edit):
    """Let `edit` change the tarball's files, and make the checksums right again."""
    path = folder / release.TARBALL
    with tarfile.open(path) as tarball:
        files = {member.name: tarball.extractfile(member).read() for member in tarball}
    edit(files)
    path.unlink()
    with tarfile.open(path, "w:gz") as tarball:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            tarball.addfile(member, io.BytesIO(content))
    release.write_checksums(folder)
    return folder
