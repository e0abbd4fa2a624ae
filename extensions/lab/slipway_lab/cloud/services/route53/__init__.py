"""Route 53. moto holds the zones; their record sets are kept here, in the order that AWS lists them."""

from . import changes, zones

__all__ = ["changes", "zones"]
