"""The former home of `aws/partitions.py`."""

from ..partitions import endpoint, partition_of

__all__ = ["endpoint", "partition_of"]
