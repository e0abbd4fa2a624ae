from __future__ import annotations

from http import HTTPStatus


class RefusalError(Exception):
    """A request that gets no certificate. The reason is logged; the caller sees only `answer`."""

    def __init__(self, status: HTTPStatus, reason: str, answer: str | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.answer = answer or reason


def unverified(reason: str) -> RefusalError:
    return RefusalError(HTTPStatus.FORBIDDEN, reason, "failed to verify token")


def malformed(reason: str) -> RefusalError:
    return RefusalError(HTTPStatus.BAD_REQUEST, reason)
