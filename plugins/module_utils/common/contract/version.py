"""The kubelet's major and minor version in a node config's text. Ansible's modules may have no YAML parser."""

import re

VERSION_IN_CONFIG = re.compile(r"^KubernetesVersion: (\d+\.\d+)\.", re.MULTILINE)
