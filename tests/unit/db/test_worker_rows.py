from harness.values import worker
from jetty_watchdog.db.worker_rows import Row, corrections


def test_a_right_table_is_not_written_to():
    rows = [Row("run1", "id1", "w1", "ready", "jetty"), Row("run2", "id2", "w2", "dead", "jetty")]
    assert corrections(rows, [worker(1), worker(2)]) == ([], [])


def test_new_workers_get_a_row_and_a_flag_gets_its_name():
    writes, _ = corrections([Row("run2", "id2", None, "dead", "jetty")], [worker(1), worker(2)])
    assert [(row.run, row.name) for row in writes] == [("run1", "w1"), ("run2", "w2")]


def test_rows_of_past_runs_go_unless_they_may_still_be_needed():
    rows = [Row(f"past{n}", f"id{n}", None, "dead", "jetty") for n in range(1, 6)]
    workers = [
        worker(1),
        worker(2, state="exited"),
        worker(3, None),
        worker(4, state="exited", marked=True),
    ]
    assert [row.container for row in corrections(rows, workers)[1]] == ["id1", "id2", "id5"]
