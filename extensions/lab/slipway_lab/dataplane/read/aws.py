"""The data plane's own AWS clients."""

from typing import Any

import boto3
from botocore.config import Config

# The cloud API neither logs this key's calls nor injects faults into them.
ACCESS_KEY, SECRET_KEY = "LABDATAPLANE", "lab-dataplane-secret"


class Aws:
    def __init__(self, endpoint: str, region: str) -> None:
        self.region, self._endpoint = region, endpoint
        self._session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name=region)
        self._clients: dict[str, Any] = {}

    def client(self, service: str) -> Any:
        if service not in self._clients:
            config = Config(retries={"mode": "standard", "max_attempts": 2})
            self._clients[service] = self._session.client(service, endpoint_url=self._endpoint, config=config)
        return self._clients[service]

    def all(self, service: str, operation: str, key: str, **arguments: Any) -> list[Any]:
        pages = self.client(service).get_paginator(operation).paginate(**arguments)
        return [item for page in pages for item in page.get(key, [])]
