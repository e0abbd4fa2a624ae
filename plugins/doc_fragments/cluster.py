# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - It runs on the controller, and reads the C(slipway_*) variables, as the playbooks do.
author: The Slipway maintainers
"""
