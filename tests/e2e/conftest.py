import pytest

from harness import java
from harness.stack import Stack


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A WEBAPPS folder with the test application."""
    return java.build_shop(tmp_path_factory.mktemp("shop"))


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


@pytest.fixture
def own_stack(new_stack, shop):
    """Like `stack`, for a test that may leave it in any state."""
    stack = new_stack(WEBAPPS=shop, REQUEST_TIME_LIMIT="2s")
    stack.up()
    stack.forget_log()
    return stack


class SharedStacks:
    """Starting a stack takes longer than most tests do, so they share one while all goes well."""

    def __init__(self, folder, shop):
        self.folder, self.shop, self.by_limit = folder, shop, {}

    def get(self, limit="2s"):
        if limit not in self.by_limit:
            self.by_limit[limit] = Stack(self.folder, WEBAPPS=self.shop, REQUEST_TIME_LIMIT=limit)
            self.by_limit[limit].up()
        return self.by_limit[limit]

    def lend(self, limit, session):
        stack = self.get(limit)
        stack.wait_until_whole()
        stack.forget_log()
        failures = session.testsfailed
        yield stack
        print(stack.log())
        if session.testsfailed > failures:
            self.by_limit.pop(limit).destroy()


@pytest.fixture(scope="session")
def shared_stacks(tmp_path_factory, shop):
    shared = SharedStacks(tmp_path_factory.mktemp("stack"), shop)
    yield shared
    for stack in shared.by_limit.values():
        stack.destroy()


@pytest.fixture
def stack(shared_stacks, request):
    """Three whole workers with the test application and a limit of 2 s. A test leaves them so."""
    yield from shared_stacks.lend("2s", request.session)


@pytest.fixture
def patient_stack(shared_stacks, request):
    """The same with the default limit, for healthy requests that take some seconds."""
    yield from shared_stacks.lend("", request.session)
