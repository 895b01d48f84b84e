"""Which requests count as one page."""

import re


def pattern_of(path: str) -> str:
    """As TIME_LIMITS takes it. It ends at the first segment that looks like an id or is odd."""
    kept = ""
    for depth, segment in enumerate(path.split("/")[1:]):
        is_a_name = re.fullmatch(r"(?a)(v\d+|[A-Za-z_.~-]{1,40}\d?(\.[a-z0-9]{1,5})?)?", segment)
        if depth == 5 or not is_a_name:
            return f"{kept}/*"
        kept += f"/{segment}"
    return kept or "/"
