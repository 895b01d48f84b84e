import os
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """A reader gets the old text or the new one, never a part, even after a power cut."""
    if path.exists() and path.read_text(encoding="utf-8") == text:
        return
    draft = path.with_name(f".{path.name}.new")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.chmod(0o644)
    draft.replace(path)
