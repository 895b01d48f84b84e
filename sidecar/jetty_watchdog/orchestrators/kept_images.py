"""Gives each image that a project still needs a second name, so that no build takes it away.

With the containerd store, a build that moves an image's only tag deletes that image, even while
containers use it (moby #50105).
"""

import threading
from collections.abc import Collection
from contextlib import suppress
from http import HTTPStatus

import docker.errors

from jetty_watchdog.clients.docker import ERRORS, Docker
from jetty_watchdog.common.log import Outage

REPOSITORY = "jetty-watchdog/kept"  # Its tags are PROJECT.ID.
BUILD = "build"  # In place of a project, for the tags of scripts/build.sh.
OWNER_LABELS = ("com.docker.compose.project", "com.docker.stack.namespace")


class KeptImages:
    def __init__(self, engine: Docker, project: str) -> None:
        self._engine = engine
        self._project = project
        self._kept: frozenset[str] | None = None
        self._busy = threading.Lock()
        self._outage = Outage("Tagging images", "a build could take a worker's image away")

    def keep_only(self, images: frozenset[str]) -> None:
        """In the background. Call it again and again: it works only when there is a change."""
        if images != self._kept and self._busy.acquire(blocking=False):
            threading.Thread(target=self._update, args=[images], daemon=True).start()

    def _update(self, images: frozenset[str]) -> None:
        try:
            self._untag_all_but({tag for image in images if (tag := self._tag(image))})
            self._kept = images
            self._outage.worked()
        except ERRORS as error:
            self._outage.failed(error)
        finally:
            self._busy.release()

    def _tag(self, image: str) -> str | None:
        with suppress(docker.errors.NotFound):  # It is not on this node, or is gone already.
            found = self._engine.api.inspect_image(image)
            tag = f"{self._project}.{found['Id'].partition(':')[2][:12]}"
            if f"{REPOSITORY}:{tag}" not in (found["RepoTags"] or ()):
                self._engine.api.tag(found["Id"], REPOSITORY, tag)
            return tag
        return None

    def _untag_all_but(self, needed: Collection[str]) -> None:
        """Also those of projects that have gone, which have no sidecar to do it."""
        api = self._engine.api
        labels = (volume["Labels"] or {} for volume in api.volumes()["Volumes"] or ())
        others = {each.get(key) for each in labels for key in OWNER_LABELS} - {self._project}
        for names in (image["RepoTags"] or () for image in api.images()):
            tags = [name.partition(":")[2] for name in names if name.startswith(f"{REPOSITORY}:")]
            # A build that is under way may be about to take the image's other name.
            owners = others | {BUILD} if len(tags) < len(names) else others
            for tag in tags:
                if tag not in needed and tag.partition(".")[0] not in owners:
                    self._untag(tag)

    def _untag(self, tag: str) -> None:
        """With its last tag the image goes, unless a container has it. Then the tag stays too."""
        try:
            self._engine.api.remove_image(f"{REPOSITORY}:{tag}")
        except docker.errors.APIError as error:
            if error.status_code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise
