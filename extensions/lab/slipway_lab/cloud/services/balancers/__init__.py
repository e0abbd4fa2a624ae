"""Network and Classic load balancers. They are kept here: moto's cannot hold all that AWS's do.

It has no instance protocol on a Classic listener, for one, and no two ports for one target.
"""

from . import classic, classic_policies, listeners, network, target_groups

__all__ = ["classic", "classic_policies", "listeners", "network", "target_groups"]
