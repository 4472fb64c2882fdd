---
namespace: evenkeel
name: cluster
version: 0.1.0
description: Upgrades running RKE2 and K3s clusters in place, over SSH, one node at a time
readme: README.md
authors:
  - The evenkeel.cluster contributors
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, kubernetes, rke2, k3s, upgrade]
dependencies: {}
# Galaxy requires this key. The project has no public home yet.
repository: https://example.invalid/evenkeel.cluster
# People keep inventories, kubeconfigs and releases in their clone, and Galaxy has no list of what to include that
# works without a further library. So these patterns leave out every name at the top that does not begin like one of ours.
build_ignore:
  - "[!CLRdemprt]*"
  - "C[!H]*"  # CHANGELOG.md
  - "L[!I]*"  # LICENSE
  - "R[!E]*"  # README.md
  - "d[!o]*"  # docs
  - "do[!c]*"
  - "doc[!s]*"
  - "e[!x]*"  # examples
  - "ex[!a]*"
  - "example[!s]*"
  - "m[!e]*"  # meta
  - "me[!t]*"
  - "meta[!/]*"
  - "p[!l]*"  # playbooks, plugins
  - "pla[!y]*"
  - "playbook[!s]*"
  - "r[!eo]*"  # requirements.txt, roles
  - "re[!q]*"
  - "ro[!l]*"
  - "rol[!e]*"
  - "t[!e]*"  # tests/config.yml
  - "te[!s]*"
  - test
  - "test[!s]*"
  - "tests/[!c]*"
  - tests/conftest.py
  - tests/cores
  - examples/awx
  - playbooks/collections
