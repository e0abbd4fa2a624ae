"""Places in S3."""

import re

from .spec import StoreLocation

_URL = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/([\w./=+@-]+))?", re.ASCII)


def bucket_location(url: str) -> StoreLocation | None:
    match = _URL.fullmatch(url.rstrip("/"))
    return StoreLocation(match[1], match[2] or "") if match else None
