"""Cached reads for the prover. A read that is denied makes what depends on it unknown."""

from collections.abc import Callable
from http import HTTPStatus
from threading import Lock
from typing import Any

from ....prover.world import UnseenError
from ..connection import BALANCER, DNS, TITLES, Api, Json, OpenStackError

# The services that a cloud may lack, by their types in the catalog.
_OPTIONAL = {BALANCER: "load-balancer", DNS: "dns"}


class Reader:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.project = api.project
        self.denied: set[str] = set()
        self._answers: dict[str, Any] = {}
        self._locks: dict[str, Lock] = {}

    def listed(self, service: str, path: str, key: str, **query: Any) -> list[Json]:
        def read() -> list[Json]:
            absent = service in _OPTIONAL and not self._api.url_of(_OPTIONAL[service])
            return [] if absent else self._api.listed(service, path, key, **query)

        items: list[Json] = self._once(service, path, query, read)
        return items

    def get(self, service: str, path: str, key: str) -> Json:
        item: Json = self._once(service, path, {}, lambda: self._api.call(service, "GET", path)[key])
        return item

    def _once(self, service: str, path: str, query: Json, read: Callable[[], Any]) -> Any:
        key = repr((service, path, query))
        with self._locks.setdefault(key, Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = read()
                except OpenStackError as error:
                    if error.status != HTTPStatus.FORBIDDEN:
                        raise
                    self.denied.add(call := f"{TITLES[service]}'s GET {path}")
                    self._answers[key] = UnseenError(f"The operator may not call {call}.")
        if isinstance(self._answers[key], UnseenError):
            raise self._answers[key]
        return self._answers[key]
