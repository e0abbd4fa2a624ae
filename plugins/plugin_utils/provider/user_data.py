"""User-data that a cloud's limit has room for."""

import gzip

from ...module_utils.common.errors import SlipwayError


def fitted(group: str, user_data: bytes, limit: int, service: str) -> bytes:
    """Compress it only if it is too large as it is."""
    packed = user_data if len(user_data) <= limit else gzip.compress(user_data, mtime=0)
    if len(packed) > limit:
        raise SlipwayError(
            f"The user-data of {group} has {len(packed)} bytes even when compressed, and {service} takes {limit}. "
            "Shorten its additionalUserData."
        )
    return packed
