"""Images that a test can change and build again, under names that no other test uses."""

from harness.stack import run


class StampedImages:
    """Each is one of the project's own, with the file /stamp added."""

    def __init__(self, stack, folder, **bases):
        """`bases` says which image each service starts from."""
        self.stack, self.folder = stack, folder
        self.tags = {service: f"{stack.project}-{service}" for service in bases}
        services = {}
        for service, base in bases.items():
            (context := folder / service).mkdir(parents=True)
            (context / "Dockerfile").write_text(f"FROM jetty-watchdog/{base}\nCOPY stamp /\n")
            services[service] = {"image": self.tags[service], "build": {"context": str(context)}}
        stack.override(services)

    def stamp(self, text):
        for service in self.tags:
            (self.folder / service / "stamp").write_text(f"{text} {self.stack.project}")

    def build(self, text):
        """Returns the id of the workers' image."""
        self.stamp(text)
        self.stack.compose("build", *self.tags)
        return self.stack.docker.inspect_image(self.tags["jetty"])["Id"]

    def of(self, *containers):
        return {self.stack.shell(each, "cat /stamp").stdout.split()[0] for each in containers}

    def remove(self):
        run("docker", "rmi", "--force", *self.tags.values(), check=False)
