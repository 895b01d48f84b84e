"""Which requests count as one page."""

import re
from urllib.parse import unquote

NAME = re.compile(r"(?a)(v\d+|[A-Za-z_.~-]{1,40}\d?(\.[a-z0-9]{1,5})?)?")
# The worker puts ? and … where it left something out. No rule can hold the rest literally.
LITERAL = re.compile(r"[^*?…/\\%\ufffd]{1,100}")
DEEPEST = 5


def pattern_of(path: str) -> str:
    """A decoded path, which ends in /* at the first segment that looks like an id or is odd.

    The first segment stays whatever it looks like, since /* is the whole site. So /* means a page
    that no rule can name.
    """
    kept = ""
    for depth, segment in enumerate(map(unquote, path.split("/")[1:])):
        is_literal = depth == 0 and segment.isprintable() and LITERAL.fullmatch(segment)
        if depth == DEEPEST or not (is_literal or NAME.fullmatch(segment)):
            return f"{kept}/*"
        kept += f"/{segment}"
    return kept or "/"
