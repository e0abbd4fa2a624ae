"""The instance metadata service (IMDSv2)."""

import json
import os
import threading
import time

from ....common.errors import SlipwayError
from ....common.web import Server

# AWS renews an instance's credentials at least five minutes before they expire.
CREDENTIALS_SECONDS = 120


class Metadata:
    def __init__(self) -> None:
        self._server = Server(os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254"))
        self._credentials: tuple[float, dict[str, str]] = (0, {})
        self._lock = threading.Lock()

    def get(self, path: str) -> str:
        """Return an empty string for what the instance lacks."""
        if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
            raise SlipwayError("identity: AWS_EC2_METADATA_DISABLED is set, and a node needs its metadata. Unset it.")
        ttl = {"X-aws-ec2-metadata-token-ttl-seconds": "60"}
        status, answer = self._server.request("PUT", "/latest/api/token", b"", ttl)
        if status == 200:
            token = {"X-aws-ec2-metadata-token": answer.decode()}
            status, answer = self._server.request("GET", f"/latest/meta-data/{path}", None, token)
            if status in (200, 404):
                return answer.decode().strip() if status == 200 else ""
        raise SlipwayError(f"identity: the metadata service answered {status} for {path}")

    def credentials(self) -> dict[str, str]:
        with self._lock:
            if time.monotonic() < self._credentials[0]:
                return self._credentials[1]
            role = self.get("iam/security-credentials/")
            if not role:
                raise SlipwayError("identity: this instance has no IAM instance profile")
            credentials = json.loads(self.get(f"iam/security-credentials/{role}"))
            self._credentials = (time.monotonic() + CREDENTIALS_SECONDS, credentials)
            return self._credentials[1]
