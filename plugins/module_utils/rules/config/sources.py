"""What a host sends, unlogged, so that the controller can read its configuration."""

from __future__ import annotations

from dataclasses import dataclass, field

# In bytes. A host sends one byte more of a larger file, by which the controller knows to refuse it.
LARGEST_FILE = 1024 * 1024


@dataclass(frozen=True)
class Sources:
    flavor: str
    role: str
    unit: str
    # The command's words after the program and the role.
    arguments: list[str] = field(default_factory=list, repr=False)
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    # The content of config.yaml and its drop-ins in base64, by path and in the order in which they are read.
    files: dict[str, str] = field(default_factory=dict, repr=False)
    # Changes whenever any of the above does.
    fingerprint: str = ""
    # Where config.yaml is looked for, whether or not it is there.
    main_file: str = ""
