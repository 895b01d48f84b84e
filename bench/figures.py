import statistics
from collections import defaultdict

from tabulate import tabulate


class Figures:
    """Values by measure and by contender. The first contender is compared with each other one."""

    def __init__(self):
        self._values = defaultdict(lambda: defaultdict(list))

    def add(self, contender, measures):
        for measure, value in measures.items():
            self._values[measure][contender].append(value)

    def summary(self, measure):
        contenders = self._values[measure].items()
        return {name: (statistics.median(each), min(each), max(each)) for name, each in contenders}

    def show(self):
        rows = []
        for measure, contenders in self._values.items():
            first = statistics.median(next(iter(contenders.values())))
            for index, (contender, values) in enumerate(contenders.items()):
                median = statistics.median(values)
                ratio = f"{first / median:.2f}" if index and median else ""
                spread = f"{_short(min(values))} to {_short(max(values))}"
                rows.append(["" if index else measure, contender, _short(median), spread, ratio])
        headers = ["Measure", "Contender", "Median", "Range", "First ÷ this"]
        print(tabulate(rows, headers, "github", disable_numparse=True), flush=True)


def _short(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
