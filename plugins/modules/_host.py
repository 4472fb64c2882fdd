#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The only code that runs on the nodes."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _host
short_description: Carry out one operation on a node, for an action plugin
options:
  operation:
    description: The name of a function in C(module_utils/host/operations.py).
    type: str
    required: true
  arguments:
    description: Its arguments.
    type: dict
    default: {}
  known:
    description: What the controller has read from the node's configuration.
    type: dict
    default: {}
  heartbeat:
    description: The id of a run that shows life with this call.
    type: str
    default: ""
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""

EXAMPLES = "# fmt: text\nOnly the collection uses it.\n"

import sys

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.calls import perform

READ_ONLY = "sources start_conditions read_files facts inspect etcd_gate empty_dirs heartbeat charts check_backup"


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "operation": {"type": "str", "required": True},
            "arguments": {"type": "dict", "default": {}},
            "known": {"type": "dict", "default": {}},
            "heartbeat": {"type": "str", "default": ""},
        },
        supports_check_mode=True,
    )
    if sys.version_info < (3, 8):  # noqa: UP036 (ansible-core 2.16 runs modules on older ones)
        module.fail_json(msg="This needs a minimum of Python 3.8.")
    if module.check_mode and module.params["operation"] not in READ_ONLY.split():
        module.fail_json(msg="This operation is not for check mode.")
    module.exit_json(**perform(**module.params))


if __name__ == "__main__":
    main()
