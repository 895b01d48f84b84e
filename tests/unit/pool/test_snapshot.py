import pytest

from harness.values import dead, pool, worker


@pytest.mark.parametrize(
    ("other", "size", "replicas", "serving", "is_settled", "is_whole"),
    [
        (worker(2), 2, 2, 2, True, True),
        (dead(2), 2, 2, 2, True, False),
        (worker(2, "starting"), 2, 2, 1, False, False),
        (worker(2, state="exited"), 1, 2, 1, True, False),
        (worker(2, fault="it shares /data"), 1, 2, 1, True, False),
        (worker(2, on_trial=True), 1, 1, 1, True, True),
    ],
    ids=["healthy", "dead", "starting", "stopped", "barred", "on trial"],
)
def test_how_a_second_worker_counts(other, size, replicas, serving, is_settled, is_whole):
    found = pool(worker(1), other)
    assert (found.size, found.replicas, len(found.serving)) == (size, replicas, serving)
    assert (found.is_settled, found.is_whole) == (is_settled, is_whole)
