"""The real stack, as a Compose project of its own."""

import http.client
import json
import os
import re
import socket
import subprocess
import time
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import docker

from harness.waiting import wait_for

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = re.findall(r"^#?(\w+)=", (ROOT / ".env.example").read_text(), re.MULTILINE)

# A PostgreSQL that is not the watchdog's.
LEDGER = {
    "image": "jetty-watchdog/db",
    "entrypoint": [
        *("sh", "-c"),
        "initdb --no-sync --auth=trust"
        " && printf 'host all postgres all trust\\nhost all all all scram-sha-256\\n'"
        " >> $$PGDATA/pg_hba.conf && exec postgres -c listen_addresses='*'"
        " -c unix_socket_directories=/tmp -c max_connections=500",
    ],
    "environment": {"PGDATABASE": "postgres"},
}


def run(*command, check=True, **options):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
    )
    assert not check or done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def worker(self):
        return self.headers["X-Worker"]


class Stack:
    def __init__(self, folder, override=None, engine=None, examples=(), **settings):
        self.project = f"test-{uuid.uuid4().hex[:8]}"
        self.port = free_port()
        self.host = settings.get("HTTP_BIND", "127.0.0.1")
        self.dashboard_port = free_port()
        self.settings = {"HTTP_PORT": self.port, "DASHBOARD_PORT": self.dashboard_port, **settings}
        self.examples = examples
        self.environment = {key: value for key, value in os.environ.items() if key not in SETTINGS}
        if engine:
            self.environment["DOCKER_HOST"] = f"unix://{engine}"
            self.settings["DOCKER_SOCKET"] = engine
        self.docker = docker.from_env(environment=self.environment).api
        self._log_since = None
        # The developer's own .env and override file stay out of it.
        self.env_file = folder / f"{self.project}.env"
        self.env_file.touch()
        self.override_file = folder / f"{self.project}.json"
        self.override(override or {})

    def override(self, services):
        self.override_file.write_text(json.dumps({"services": services}))

    @property
    def options(self):
        examples = (ROOT / "examples" / name for name in self.examples)
        files = ROOT / "docker-compose.yml", *examples, self.override_file
        compose = {
            "COMPOSE_PROJECT_NAME": self.project,
            "COMPOSE_ENV_FILES": self.env_file,
            "COMPOSE_FILE": os.pathsep.join(map(str, files)),
        }
        values = {key: str(value) for key, value in (self.settings | compose).items()}
        return {"env": self.environment | values, "cwd": self.env_file.parent}

    def command(self, *arguments):
        """The command line and the options for subprocess."""
        return ["docker", "compose", *arguments], self.options

    def deploy(self, *arguments, check=True):
        return run(ROOT / "deploy", *arguments, check=check, timeout=300, **self.options)

    def upgrade(self, check=True):
        return run(ROOT / "upgrade", check=check, timeout=500, **self.options)

    def watchdog(self, *arguments, check=True):
        return self.cli("exec", self.name("sidecar"), "jetty-watchdog", *arguments, check=check)

    def ask(self, *arguments):
        return json.loads(self.watchdog(*arguments, "--json", check=False).stdout)

    def compose(self, *arguments, check=True):
        command, options = self.command(*arguments)
        return run(*command, check=check, timeout=300, **options)

    def cli(self, *arguments, check=True):
        return run("docker", *arguments, check=check, env=self.environment, timeout=120)

    def up(self, check=True):
        return self.compose("up", "-d", "--wait", "--no-build", check=check)

    def destroy(self):
        # The sidecar first, or it could make a clone meanwhile.
        for labels in (["service=sidecar"], []):
            for container in self.containers(*labels):
                self.docker.remove_container(container["Id"], force=True, v=True)
        self.compose("down", "-v")

    def containers(self, *labels):
        wanted = [f"com.docker.compose.{label}" for label in (f"project={self.project}", *labels)]
        return self.docker.containers(all=True, filters={"label": wanted})

    def workers(self, pool="jetty"):
        """The name of every worker's container, by its short id."""
        listed = self.containers(f"service={pool}", "oneoff=False")
        return {each["Id"][:12]: each["Names"][0].removeprefix("/") for each in listed}

    def name(self, service, number=1):
        return f"{self.project}-{service}-{number}"

    def state(self, container):
        return self.docker.inspect_container(container)["State"]["Status"]

    def log(self, service="sidecar"):
        return self.docker.logs(self.name(service), since=self._log_since).decode()

    def forget_log(self):
        self._log_since = time.time()

    def sql(self, query):
        return self.cli("exec", self.name("db"), "psql", "-Atc", query).stdout.strip()

    def sql_as(self, worker, *statements, user=None, database="watchdog"):
        """From a worker's place in the network, with its password."""
        role, password = self.shell(
            worker, "cd /run/secrets; paste db-role db-password"
        ).stdout.split()
        client = [f"--network=container:{worker}", f"--env=PGPASSWORD={password}"]
        psql = ["--entrypoint=psql", "jetty-watchdog/db", "-Athdb", f"-U{user or role}", database]
        commands = (f"-c{statement}" for statement in statements)
        return self.cli("run", "--rm", *client, *psql, *commands, check=False)

    def address(self, container, network="pool"):
        networks = self.docker.inspect_container(container)["NetworkSettings"]["Networks"]
        return networks[f"{self.project}_{network}"]["IPAddress"]

    def dashboard(self, path, **headers):
        with closing(
            http.client.HTTPConnection("127.0.0.1", self.dashboard_port, 60)
        ) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def flag(self, name):
        update = f"update workers set status='dead' where name='{name}'"
        wait_for(lambda: self.sql(update) == "UPDATE 1")

    def shell(self, container, script, check=True):
        return self.cli("exec", container, "bash", "-c", script, check=check)

    def signal(self, container, program, name):
        """Signals a container's main program from inside, unseen by the engine."""
        find = (
            f'for p in /proc/[0-9]*; do [ "$(<$p/comm)" != {program} ] || echo ${{p#/proc/}}; done'
        )
        self.shell(container, f"kill -{name} $({find})", check=False)

    def overrun(self, worker, kind="loop"):
        assert self.request(f"/do/{kind}", on=worker).status == 504

    def on_data(self, script):
        """Runs a script in the workers' shared directory, whatever state they are in."""
        volume = f"--volume={self.project}_data:/data"
        image = ["--entrypoint=bash", "jetty-watchdog/jetty"]
        return self.cli("run", "--rm", "--network=none", volume, *image, "-c", script).stdout

    def deliveries(self):
        """For each request id, the workers on which the application saw it."""
        found = {}
        for line in self.on_data("touch deliveries; cat deliveries").splitlines():
            request, worker = line.split()
            found.setdefault(request, []).append(worker)
        return found

    def connect(self, timeout=60):
        return closing(http.client.HTTPConnection(self.host, self.port, timeout=timeout))

    def request(self, path, method="GET", body=None, on=None, test_id=None, headers=None):
        """`on` names a worker to stick to, as a client that the quarantine has not seen."""
        headers = {
            **({"Cookie": f"JSESSIONID={uuid.uuid4().hex}.{on}"} if on else {}),
            **({"X-Test-Id": test_id} if test_id else {}),
            **(headers or {}),
        }
        with self.connect() as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    @contextmanager
    def drip(self, worker, count, ms):
        """A response that is under way on that worker: `count` lines, `ms` apart."""
        with self.connect() as connection:
            headers = {"Cookie": f"JSESSIONID=x.{worker}"}
            connection.request("GET", f"/do/drip?count={count}&ms={ms}", headers=headers)
            yield connection.getresponse()

    def serving(self, pool="jetty", prefix=""):
        """The workers that answer when each is asked for. Apache moves on from one that is out."""
        answers = [self.request(f"{prefix}/do/work", on=worker) for worker in self.workers(pool)]
        seen = {(each.status, each.text) for each in answers}
        assert seen <= {(200, "0 0")}, seen
        return {each.worker for each in answers}

    def wait_until_whole(self, size=3, without=(), timeout=90, pool="jetty", prefix=""):
        """Until exactly `size` workers exist, none is one of `without`, and all of them serve."""

        def whole():
            workers = self.workers(pool)
            right = len(workers) == size and not workers.keys() & set(without)
            return right and self.serving(pool, prefix) == workers.keys() and workers

        return wait_for(whole, timeout)

    def replace(self, worker):
        assert json.loads(self.watchdog("replace", worker, "--json").stdout)["old"] == worker

    def wait_for_database(self):
        ready = "psql -c 'table workers'"
        wait_for(lambda: self.shell(self.name("db"), ready, check=False).returncode == 0)

    def wait_for_log(self, pattern, timeout=60):
        return wait_for(lambda: re.search(pattern, self.log()), timeout)
