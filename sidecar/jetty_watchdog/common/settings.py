"""Settings as people type them. Those that concern a worker are parsed there: Settings.java."""

import os
import re


def text(name: str) -> str:
    """Compose keeps the quotes of `- NAME="value"`, and cmd.exe those of `set NAME="value"`."""
    return unquoted(os.environ.get(name, ""))


def unquoted(value: str) -> str:
    return re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", value.strip()).strip()


def items(value: str, separators: str = ",;\r\n") -> list[str]:
    return [item for part in re.split(f"[{separators}]", value) if (item := unquoted(part))]
