#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: _start_probes
short_description: Starts a probe pod on each node that is to be proven
options:
  moment:
    description: Whether the results become the baseline, or are compared with it.
    type: str
    required: true
    choices: [baseline, all-nodes]
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""
EXAMPLES = "# fmt: text\nOnly the collection uses it.\n"
