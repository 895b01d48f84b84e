"""Unpacks packages of any Debian suite into a folder. Nothing is installed."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror() -> str:
    """The one from which this machine takes Debian's main archive."""
    query = "apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian"
    if not subprocess.check_output(query):
        subprocess.run(["apt-get", "update", "-qq"], check=True)
    found = subprocess.check_output(query, text=True).split()
    if not found:
        sys.exit("engines: apt has no source for Debian's main archive. Add one, then try again.")
    return found[0]


def unpack(suite: str, packages: Iterable[str], folder: Path) -> None:
    """apt checks the suite's signature and each package's hash. Dependencies are left out."""
    with tempfile.TemporaryDirectory() as name:
        state = Path(name)
        (state / "lists/partial").mkdir(parents=True)
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n")
        (state / "status").touch()
        options = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": "/dev/null",
            "Dir::State::Lists": state / "lists",
            "Dir::State::Status": state / "status",
            "Dir::Cache": state,
            "APT::Default-Release": "",
            "APT::Sandbox::User": "root",  # Only root can enter the temporary folder.
            "Acquire::Retries": 3,
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in options.items())]
        subprocess.run([*apt, "update", "--error-on=any"], check=True)
        subprocess.run([*apt, "download", *packages], cwd=state, check=True)
        for package in state.glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, folder], check=True)
