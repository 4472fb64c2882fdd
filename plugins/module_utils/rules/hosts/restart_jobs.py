"""What a restart is for. Each is the name of the playbook that finishes it."""

from __future__ import annotations

UPGRADE, REBOOT, CONFIGURE, ROTATE = "upgrade", "reboot", "configure", "rotate_certificates"
OLD_CONFIGURATION = "its old configuration"
