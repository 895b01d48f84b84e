import pytest

from harness import java
from harness.stack import Stack


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A WEBAPPS folder with the test application."""
    return java.build_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def new_stack(tmp_path):
    """Makes stacks that are not up yet, and removes them afterwards."""
    stacks = []

    def make(**settings):
        stacks.append(Stack(tmp_path, **settings))
        return stacks[-1]

    yield make
    for stack in stacks:
        print(stack.compose("logs", "sidecar", "init").stdout)
        stack.destroy()


class SharedStack:
    """Starting a stack takes longer than most tests do, so they share one while all goes well."""

    def __init__(self, folder, shop):
        self.folder, self.shop, self.stack = folder, shop, None

    def get(self):
        if self.stack is None:
            self.stack = Stack(self.folder, WEBAPPS=self.shop, REQUEST_TIME_LIMIT="2s")
            self.stack.up()
        return self.stack

    def discard(self):
        if self.stack:
            self.stack.destroy()
        self.stack = None


@pytest.fixture(scope="session")
def shared_stack(tmp_path_factory, shop):
    shared = SharedStack(tmp_path_factory.mktemp("stack"), shop)
    yield shared
    shared.discard()


@pytest.fixture
def stack(shared_stack, request):
    """Three whole workers with the test application and a limit of 2 s. A test leaves them so."""
    stack = shared_stack.get()
    stack.wait_until_whole()
    stack.forget_log()
    failures = request.session.testsfailed
    yield stack
    print(stack.log())
    if request.session.testsfailed > failures:
        shared_stack.discard()
