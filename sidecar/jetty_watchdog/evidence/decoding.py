"""How the sidecar reads JSON from a JVM, which runs foreign code and may send anything."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta

Text = Annotated[str, Meta(max_length=2000)]
Texts = Annotated[tuple[Text, ...], Meta(max_length=4096)]
Seconds = Annotated[float, Meta(ge=0, lt=1e9)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Total = Annotated[int, Meta(ge=0, le=2**63 - 1)]

BACKSLASH_OR_NUL = re.compile(rb"(\\\\)|\\u0000")


def decode(json: bytes, shape: Any) -> Any:
    """Raises ValueError with the place that is wrong. PostgreSQL takes no NUL, so none is left."""
    storable = BACKSLASH_OR_NUL.sub(lambda escape: escape[1] or b"?", json)
    try:
        return msgspec.json.decode(storable, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error
