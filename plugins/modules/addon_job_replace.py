#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of addon_job_replace. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: addon_job_replace
short_description: Prove that an add-on is deployed, and replace its Job if it is not
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - An old, failed or terminating Job is replaced. The module waits until its UID is gone, and then until a new Job
    has completed. "Already exists" is never taken for success.
  - With O(chart), the Helm release must be deployed at the HelmChart's version, and its workloads rolled out. The
    chart controller makes the new Job.
  - With O(definition), the module makes the Job. It is up to date if it completed from the same definition.
  - With O(packaged), it proves every add-on that the server's release brings, all at once.
  - Give one of the three.
options:
  chart:
    description: The name of a HelmChart, such as V(rke2-coredns).
    type: str
  definition:
    description: A Job, as a dictionary or as YAML text.
    type: raw
  packaged:
    description:
      - Whether to prove the release's own add-ons. Run the task as root on a server, once all servers run that release.
    type: bool
    default: false
  run:
    description:
      - The id of a run that the role C(evenkeel.cluster.prepare) has begun. The collection's roles set it.
      - The module then replaces a Job only under that run's lock, and its result goes into the report.
    type: str
  namespace:
    description: The namespace of the HelmChart, or of a definition that names none.
    type: str
    default: kube-system
  remove_finalizers:
    description: Finalizers that may be taken off the old Job and its pods. Any other that holds it is only named.
    type: list
    elements: str
    default: []
  timeout:
    description: How long to wait, in seconds or as a duration such as V(10m).
    type: str
    default: 10m
  waivers:
    description: Findings to set aside, as C(addon-not-rolled-out:CHART) or C(addon-reinstalls-crds:CHART).
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.attributes
"""

EXAMPLES = r"""
- name: Make sure that CoreDNS follows its HelmChart
  evenkeel.cluster.addon_job_replace:
    chart: rke2-coredns

- name: Prove all add-ons of this server's release
  evenkeel.cluster.addon_job_replace:
    packaged: true
  become: true

- name: Run a deploy Job again
  evenkeel.cluster.addon_job_replace:
    definition: "{{ lookup('ansible.builtin.file', 'rke-coredns-addon-deploy-job.yml') }}"
    remove_finalizers: [controller.cattle.io/job-controller]
"""

RETURN = r"""
job:
  description: The Job, as C(NAMESPACE/NAME).
  type: str
  returned: success, without O(packaged)
versions:
  description: The version of each add-on, by name.
  type: dict
  returned: success, with O(packaged)
version:
  description: The version of the chart that is deployed.
  type: str
  returned: when O(chart) is proven
removed_finalizers:
  description: The finalizers that were removed.
  type: list
  elements: str
  returned: success
findings:
  description: What went wrong. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
