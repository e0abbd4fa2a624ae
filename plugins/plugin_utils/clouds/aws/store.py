"""The state store, as the operator reaches it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from hashlib import md5
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ....module_utils.aws.batches import batched
from ....module_utils.aws.errors import refusal
from ....module_utils.aws.session import Aws, AwsError, Json
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store.folder import FolderStore
from ...core.findings import Findings
from ...core.reading import constant, is_sharing, once, read_afresh
from ...core.settings import Settings
from ...manifest.spec import StoreLocation
from ...provider.store_checks import RemoteStore
from .bucket_checks import BucketChecks
from .connection import account_of, connect, tolerating
from .partitions import bucket_url

DELETED_IN_A_CALL = 1000
# The keys, the secrets and Slipway's records sort after this. Backups and node configs, which pile up, sort before.
INDEXED_AFTER = "p"
ARCHIVED = ("GLACIER", "DEEP_ARCHIVE")


class S3Store(RemoteStore):
    def __init__(self, aws: Aws, location: StoreLocation, owner: str) -> None:
        self.url = f"s3://{location.bucket}/{location.path}"
        self._aws = aws
        self._location = location
        self._owner = owner

    def _download(self, path: str, listed_etag: str = "") -> bytes | None:
        answer: Json = {}
        with tolerating("NoSuchKey"):
            answer = self._aws.call("s3", "get_object", **self._object(path))
        if listed_etag and listed_etag != _etag(answer):
            # Someone is writing, and this file may name another that the index lacks.
            read_afresh()
        return bytes(answer["Body"].read()) if answer else None

    def _read(self, path: str) -> bytes | None:
        index = self._index_of(path)
        if index is None:
            return self._download(path)
        if path not in index:
            return None
        return constant((self.url, path, index[path]), partial(self._download, path, index[path]))

    def _index_of(self, path: str) -> dict[str, str] | None:
        """Return the ETags in one listing that a look shares, or None if that does not tell of this file or folder."""
        # Only AWS has owners, and promises that a listing shows every write.
        if not (self._owner and is_sharing() and path > INDEXED_AFTER):
            return None
        return once((self.url, "index", INDEXED_AFTER), self._read_index)

    def _read_index(self) -> dict[str, str] | None:
        where = self._object("")
        root = where.pop("Key")
        with tolerating("AccessDenied"):
            page = self._aws.call("s3", "list_objects_v2", Prefix=root, StartAfter=root + INDEXED_AFTER, **where)
            # Beyond a page, these are mostly other people's files.
            return None if page["IsTruncated"] else self._etags(page.get("Contents", []))
        return None

    def put(self, path: str, data: bytes, *, replace: bool = True) -> bool:
        request = {"Body": data, "IfNoneMatch": None if replace else "*", **self._object(path)}
        with tolerating("PreconditionFailed"):
            self._aws.eventually("ConditionalRequestConflict", "s3", "put_object", **request)
            return True
        return False

    def _listed_with(self, files: Mapping[str, bytes]) -> set[str]:
        """A listing has each file's MD5 as its ETag, unless KMS encrypts the file."""
        if not self._owner:
            return set()
        folders = Counter(path.partition("/")[0] for path in files)
        listed = (self._listing(folder) for folder, count in folders.items() if count > 1 or self._index_of(folder))
        etags = {path: etag for listing in listed for path, etag in listing.items()}
        return {path for path, data in files.items() if etags.get(path) == md5(data, usedforsecurity=False).hexdigest()}

    def inspect(self, findings: Findings) -> None:
        BucketChecks(self._aws, self._location, self._owner, findings).run()

    def location_for_control_plane(self) -> dict[str, str]:
        url = bucket_url(self._location.bucket, quote(self._location.path), self._aws.region)
        return {"url": url, "region": self._aws.region, "owner": self._owner}

    def written_at(self, path: str) -> datetime:
        time: datetime = self._aws.call("s3", "head_object", **self._object(path))["LastModified"]
        return time

    def neighbours(self) -> list[str]:
        parent = self._location.parent
        where = {"Bucket": self._location.bucket, "ExpectedBucketOwner": self._owner or None}
        folders = self._aws.pages("s3", "list_objects_v2", "CommonPrefixes", Prefix=parent, Delimiter="/", **where)
        return [folder["Prefix"].removeprefix(parent).rstrip("/") for folder in folders]

    def _object(self, path: str) -> dict[str, Any]:
        key = f"{self._location.path}/{path}"
        return {"Bucket": self._location.bucket, "Key": key, "ExpectedBucketOwner": self._owner or None}

    def delete(self, path: str) -> None:
        self._aws.call("s3", "delete_object", **self._object(path))

    def delete_all(self, paths: Sequence[str]) -> None:
        # Other stores that speak S3 want a checksum for DeleteObjects that the SDK no longer sends.
        if not self._owner:
            super().delete_all(paths)
            return
        for batch in batched(paths, DELETED_IN_A_CALL):
            request = {"Objects": [{"Key": self._object(path)["Key"]} for path in batch], "Quiet": True}
            where = {"Bucket": self._location.bucket, "ExpectedBucketOwner": self._owner}
            # The call succeeds, and lists what it has refused.
            for error in self._aws.call("s3", "delete_objects", Delete=request, **where).get("Errors", []):
                raise refusal("s3:DeleteObject", {"Error": error})

    def _listing(self, folder: str) -> dict[str, str]:
        if (index := self._index_of(folder)) is not None:
            return {path: etag for path, etag in index.items() if path.startswith(f"{folder}/")}
        where = self._object(folder and f"{folder}/")
        return self._etags(self._aws.pages("s3", "list_objects_v2", "Contents", Prefix=where.pop("Key"), **where))

    def _etags(self, entries: Sequence[Json]) -> dict[str, str]:
        """An archived file gets none, since nobody can read it whatever it holds."""
        root = f"{self._location.path}/"
        return {e["Key"].removeprefix(root): "" if e.get("StorageClass") in ARCHIVED else _etag(e) for e in entries}

    def list(self, folder: str) -> list[str]:
        return sorted(self._listing(folder))


def _etag(description: Json) -> str:
    return str(description.get("ETag", "")).strip('"')


def open_store(aws: Aws, settings: Settings, location: StoreLocation, account: str) -> S3Store | FolderStore:
    if not location.bucket:
        return FolderStore(Path(location.path))
    owner = settings.store_owner or account
    s3 = connect_to_bucket(aws, settings, location.bucket, owner, "private and with versioning")
    return S3Store(s3, location, owner)


def open_store_in_any_region(settings: Settings, location: StoreLocation) -> S3Store | FolderStore:
    aws = connect(settings, "")
    aws = aws if aws.region else connect(settings, "us-east-1")
    return open_store(aws, settings, location, account_of(aws))


def connect_to_bucket(aws: Aws, settings: Settings, bucket: str, owner: str, how_to_make: str) -> Aws:
    """Return a connection to the bucket's own region."""
    try:
        answer = aws.call("s3", "head_bucket", Bucket=bucket, ExpectedBucketOwner=owner or None)
    except AwsError as error:
        if error.code in ("404", "NoSuchBucket"):
            raise SlipwayError(
                f"The bucket {bucket} does not exist. Create it, {how_to_make} (`aws s3 mb s3://{bucket}`), "
                "or correct its name."
            ) from None
        if error.code in ("403", "AccessDenied"):
            whose = f"account {owner}'s" if owner else "yours"
            raise SlipwayError(
                f"The bucket {bucket} is not {whose}, or you lack s3:ListBucket on it. "
                "Correct its name or your policy; for another account's bucket, set slipway_store_owner."
            ) from None
        raise
    region = answer.get("BucketRegion") or aws.region
    return aws if region == aws.region else connect(settings, region)
