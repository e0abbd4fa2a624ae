"""An add-on's config is hashed before the cloud exists, so it holds such things as the VPC's id as references."""

from typing import Any, Callable

# The only key of a mapping that stands for text. Its value lists the text's parts, some of them references.
JOINED_TEXT = "slipway/joined-text"


def resolved(value: Any, resolve: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [resolved(item, resolve) for item in value]
    if not isinstance(value, dict):
        return value
    if JOINED_TEXT in value:
        return "".join(map(resolve, value[JOINED_TEXT]))
    return {key: resolved(item, resolve) for key, item in value.items()}
