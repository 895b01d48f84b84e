from contextlib import ExitStack

import pytest

from harness import java
from harness.stack import LEDGER, Stack


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A WEBAPPS folder with the test application."""
    return java.build_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="session")
def full_shop(tmp_path_factory):
    return java.build_shop(tmp_path_factory.mktemp("full-shop"), in_full=True)


@pytest.fixture
def new_stack(tmp_path, request):
    """Makes stacks that are not up yet, and removes them afterwards."""
    stacks = []
    # These tests start many JVMs, and would spend much of their time in the optimising compiler.
    slow = {"slow", "long"} & {marker.name for marker in request.node.iter_markers()}
    defaults = {"JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"} if slow else {}

    def make(**settings):
        stacks.append(Stack(tmp_path, **defaults | settings))
        return stacks[-1]

    yield make
    for stack in stacks:
        print(stack.compose("logs", "--tail=60", "sidecar", "init").stdout)
        stack.destroy()


@pytest.fixture(scope="module")
def module_stack(tmp_path_factory):
    """Like `new_stack`, for the tests of one file to share."""
    with ExitStack() as ends:

        def make(**settings):
            stack = Stack(tmp_path_factory.mktemp("stack"), **settings)
            ends.callback(stack.destroy)
            return stack

        yield make


@pytest.fixture
def own_stack(new_stack, shop):
    """Like `stack`, for a test that may leave it in any state."""
    stack = new_stack(WEBAPPS=shop, REQUEST_TIME_LIMIT="2s")
    stack.up()
    stack.forget_log()
    return stack


class SharedStacks:
    """Starting a stack takes longer than most tests do, so they share one while all goes well."""

    def __init__(self, folder):
        self.folder, self.by_name = folder, {}

    def get(self, name, **settings):
        if name not in self.by_name:
            self.by_name[name] = Stack(self.folder, **settings)
            self.by_name[name].up()
        return self.by_name[name]

    def lend(self, request, size=3, **settings):
        name = request.fixturename
        stack = self.get(name, POOL_SIZE=size, **settings)
        stack.wait_until_whole(size)
        stack.forget_log()
        failures = request.session.testsfailed
        yield stack
        print(stack.log())
        if request.session.testsfailed > failures:
            self.by_name.pop(name).destroy()


@pytest.fixture(scope="session")
def shared_stacks(tmp_path_factory):
    shared = SharedStacks(tmp_path_factory.mktemp("stack"))
    yield shared
    for stack in shared.by_name.values():
        stack.destroy()


@pytest.fixture
def stack(shared_stacks, shop, request):
    """Three whole workers with the test application and a limit of 2 s. A test leaves them so."""
    yield from shared_stacks.lend(request, WEBAPPS=shop, REQUEST_TIME_LIMIT="2s")


@pytest.fixture
def patient_stack(shared_stacks, shop, request):
    """The same with the default limit, for healthy requests that take some seconds."""
    yield from shared_stacks.lend(request, WEBAPPS=shop)


@pytest.fixture
def full_stack(shared_stacks, full_shop, request):
    """Two workers with the test application on both servlet APIs, its database and its settings."""
    yield from shared_stacks.lend(
        request,
        size=2,
        override={"ledger": LEDGER, "jetty": {"environment": {"LEDGER_USER": "postgres"}}},
        WEBAPPS=full_shop,
        REQUEST_TIME_LIMIT="2s",
        TIME_LIMITS="POST /do/work=5s, /do/drip=off, /cart/hold=1m, /cart/add-when-told=1m",
        SLOW_REQUEST="1s",
        DRAIN_LIMIT="8s",
        DATA_DIRS="uploads",
        DASHBOARD_HOSTS="https://Ops.example:443/",
        JAVA_OPTIONS="-Dledger.name=postgres",
    )
