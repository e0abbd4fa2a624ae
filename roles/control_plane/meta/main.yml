---
galaxy_info:
  author: The Slipway maintainers
  description: Make a machine a control-plane member
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
