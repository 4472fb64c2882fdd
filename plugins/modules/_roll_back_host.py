#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: _roll_back_host
short_description: Takes a host to the next state of its rollback
options:
  state:
    description: The state that the host's journal is to reach.
    type: str
    required: true
    choices: [begun, stopped, started, done]
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""
EXAMPLES = "# fmt: text\nOnly the collection uses it.\n"
