"""The one way in which a rule says no."""


class AwsError(Exception):
    """A refusal, under the code and HTTP status that AWS gives it."""

    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status


def require(condition: object, code: str, message: str, status: int = 400) -> None:
    if not condition:
        raise AwsError(code, message, status)
