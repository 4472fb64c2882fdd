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
build_ignore:
  - ".*"
  - Makefile
  - ansible.cfg
  - collections
  - dist
  - evenkeel-report
  - examples/awx
  - molecule
  - playbooks/collections
  - pyproject.toml
  - "tests/[!c]*"
  - tests/conftest.py
  - tests/cores
  - bring_back.yml
  - configure.yml
  - fetch.yml
  - preflight.yml
  - reboot.yml
  - rollback.yml
  - rotate_certificates.yml
  - stage.yml
  - status.yml
  - take_out.yml
  - upgrade.yml
  - verify.yml
