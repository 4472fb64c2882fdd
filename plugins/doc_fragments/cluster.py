"""Documentation that the modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - The path of a kubeconfig on the controller, or its content as a dictionary.
      - Without it, E(K8S_AUTH_KUBECONFIG) is used, or E(K8S_AUTH_HOST) with E(K8S_AUTH_API_KEY),
        E(K8S_AUTH_SSL_CA_CERT), E(K8S_AUTH_CERT_FILE) and E(K8S_AUTH_KEY_FILE).
      - Without those, a task between the roles C(evenkeel.cluster.prepare) and C(evenkeel.cluster.finish), such as one
        of a hook, uses the access that those roles have.
      - Otherwise the admin kubeconfig is read from the task's host if that is a server, which needs root.
        Its key stays in memory. The last resort is E(KUBECONFIG) or C(~/.kube/config).
      - TLS is always verified.
    type: raw
  context:
    description:
      - The kubeconfig's context to use. The default is E(K8S_AUTH_CONTEXT), or else the current one.
    type: str
requirements:
  - kubernetes >= 28.1.0, on the controller
notes:
  - The module runs on the controller, whichever host the task is for.
  - Use the action group C(group/evenkeel.cluster.cluster) in C(module_defaults) to set the access options once.
"""

    CLAIM = r"""
options:
  claim:
    description:
      - The C(claim) that M(evenkeel.cluster.node_claim) has returned. The task must be for that node's own host.
      - With it, the module checks and renews the cluster's lock, and the claim's waivers count too.
      - Without it, the module knows of no lock, even in a hook.
    type: dict
"""

    PRIVATE = r"""
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description: B(This plugin is private to the collection's roles.) It can change or go in any release.
options: {}
"""

    ATTRIBUTES = r"""
options: {}
attributes:
  check_mode:
    description: Can tell what it would change without changing it.
    support: full
  diff_mode:
    description: Shows the change in detail in diff mode.
    support: none
  idempotent:
    description: Changes nothing when it is run again with the same options.
    support: full
"""
