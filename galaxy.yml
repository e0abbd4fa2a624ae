---
namespace: slipway
name: cluster
version: 0.1.0
readme: README.md
authors:
  - The Slipway maintainers
description: Builds the Kubernetes cluster that a kOps manifest describes.
license:
  - GPL-3.0-or-later
tags: [cloud, infrastructure, kubernetes, kops, aws]
repository: https://example.com/slipway/cluster
build_ignore:
  - collections
  - tests
  - .ansible
  - .ci
  - .hypothesis
  - .lab
  - .venv
  - ".*_cache"
