---
# docs/awx.md says how to build it.
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19,<2.23
  ansible_runner:
    package_pip: ansible-runner
  python: requirements.txt
  system: bindep.txt
  # Jobs use the project's copy. This one is for the inventory plugin, and for projects of your own.
  galaxy:
    collections:
      - name: collections/slipway-cluster.tar.gz
        type: file
additional_build_files:
  - src: out/slipway-cluster.tar.gz
    dest: collections
