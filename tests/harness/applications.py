"""Small WARs for the unit tests, and releases of them."""

import io
import zipfile

from jetty_watchdog.releases import unpacking, webapps

APP = {"WEB-INF/web.xml": "<web-app/>"}


def war(path, members=APP):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6)), content)
    return path


def release(folder, data_dirs=""):
    unpacking.build(webapps.find(folder), unpacking.data_dirs(data_dirs), folder / ".out")
    return folder / ".out"


def jar(members):
    return war(io.BytesIO(), members).getvalue()
