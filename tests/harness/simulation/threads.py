from greenlet import getcurrent, greenlet


class SteppedThreads:
    """The sidecar's threads, each of which runs only when told to, and until its next call."""

    def __init__(self):
        self.waiting = []
        self._scheduler = getcurrent()

    def start(self, work):
        self.waiting.append(greenlet(lambda *_: work(), self._scheduler))

    def wake(self):
        pass

    def back_off(self):
        self.give_way()

    def give_way(self):
        """Returns what the scheduler has passed to `advance`. The loop itself never gives way."""
        return None if getcurrent() is self._scheduler else self._scheduler.switch()

    def advance(self, thread, fault=None):
        thread.switch(fault)
        if thread.dead:
            self.waiting.remove(thread)

    def end_all(self):
        while self.waiting:
            self.waiting.pop().throw()
