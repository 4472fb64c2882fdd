#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The only code that runs on the nodes."""

from __future__ import annotations

DOCUMENTATION = r"""
module: internal_host
short_description: Internal to the collection's action plugins
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Carries out one operation on a node.
  - B(This module is private.) It can change or go in any release.
options:
  operation:
    description: The operation.
    type: str
    required: true
  known:
    description: What the controller has read from the node's configuration.
    type: dict
  timeout:
    description: How long a start may make no progress, in seconds.
    type: float
    default: 0
  version:
    description: The target release.
    type: str
  run:
    description: The id of the run that holds the lock.
    type: str
    default: ""
  heartbeat:
    description: The id of a run that shows life with this call.
    type: str
  attempt:
    description: An id that makes an order to restart safe to repeat.
    type: str
  files:
    description: The SHA-256 of each file to stage, or the text of each to keep.
    type: dict
  images:
    description: The images of the target release.
    type: list
    elements: str
  uploads:
    description: The folder that the files were copied to.
    type: path
  name:
    description: The backup, channel, file, report, round or state that is meant.
    type: str
  offset:
    description: Where to go on reading a file.
    type: int
  record:
    description: The backup to take, or the rollback to begin.
    type: dict
  probe:
    description: What to try from inside a probe pod.
    type: dict
  keep_pods:
    description: Whether to restart without killall.
    type: bool
    default: false
  reboot:
    description: When to reboot.
    type: str
    default: ""
"""

EXAMPLES = r"""
- name: Use this module instead
  evenkeel.cluster.swap_rke2_binary:
    version: v1.33.4+rke2r1
"""

import sys

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.operations import perform

READ_ONLY = ("sources", "start_conditions", "facts", "inspect", "heartbeat", "check_restorer")


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "operation": {"type": "str", "required": True},
            "known": {"type": "dict"},
            "timeout": {"type": "float", "default": 0},
            "version": {"type": "str"},
            "run": {"type": "str", "default": ""},
            "heartbeat": {"type": "str"},
            "attempt": {"type": "str"},
            "files": {"type": "dict"},
            "images": {"type": "list", "elements": "str"},
            "uploads": {"type": "path"},
            "name": {"type": "str"},
            "offset": {"type": "int"},
            "record": {"type": "dict"},
            "probe": {"type": "dict"},
            "keep_pods": {"type": "bool", "default": False},
            "reboot": {"type": "str", "default": ""},
        },
        supports_check_mode=True,
    )
    if sys.version_info < (3, 8):  # noqa: UP036 (ansible-core 2.16 runs modules on older ones)
        module.fail_json(msg="This needs a minimum of Python 3.8.")
    if module.check_mode and module.params["operation"] not in READ_ONLY:
        module.fail_json(msg="This operation is not for check mode.")
    module.exit_json(**perform(module.params))


if __name__ == "__main__":
    main()
