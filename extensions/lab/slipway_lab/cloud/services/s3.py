"""S3's rules. moto answers over HTTP, so these look at the request before it and the response after."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlencode

from .. import simulator
from ..accounts import ACCOUNT
from ..calls import Call, relay_rule
from ..errors import require
from ..messages import Request, Response
from ..world import Region

_BUCKET_NAME = re.compile(r"(?!.*\.\.)(?![\d.]+$)[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
_PUBLIC_ACCESS_BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")


def buckets(region: Region) -> Any:
    return simulator.backend("s3", region.partition)


def secure_new_bucket(region: Region, name: str) -> None:
    buckets(region).put_public_access_block(name, dict.fromkeys(_PUBLIC_ACCESS_BLOCKS, "true"))
    encryption = {"Rule": {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}}
    buckets(region).put_bucket_encryption(name, encryption)


@relay_rule("s3")
def answer_any(call: Call, request: Request) -> Response:
    name = call.params.get("Bucket", "")
    existed = name in buckets(call.region).buckets
    _check(call, request, name)
    if call.page_cap and call.action.startswith("ListObject"):
        size = min(call.page_cap, int(request.query.get("max-keys", call.page_cap)))
        request = replace(request, query_string=urlencode(request.query | {"max-keys": size}, quote_via=quote))
    response = simulator.relay(request)
    if call.action == "CreateBucket" and response.status == 200 and not existed:
        secure_new_bucket(call.region, name)
    return response


def _check(call: Call, request: Request, name: str) -> None:
    owner = request.headers.get("x-amz-expected-bucket-owner", ACCOUNT)
    require(owner == ACCOUNT, "AccessDenied", "The bucket has another owner.", 403)
    if call.action == "CreateBucket":
        require(_BUCKET_NAME.fullmatch(name), "InvalidBucketName", f"{name} is not a valid bucket name.")
    if call.action == "DeleteObjects":
        require(request.body.count(b"<Key>") <= 1000, "MalformedXML", "A call deletes at most 1000 keys.")
    if request.headers.get("x-amz-acl", "").startswith(("public-", "authenticated-")):
        bucket = buckets(call.region).buckets.get(name)
        block = bucket and bucket.public_access_block
        blocked = call.action == "CreateBucket" or (block and str(block.block_public_acls).lower() == "true")
        require(not blocked, "AccessDenied", "The bucket blocks public ACLs.", 403)
