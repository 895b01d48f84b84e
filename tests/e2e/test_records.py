"""What is stored stays bounded, and survives a backup and an upgrade."""

import re

import pytest

from harness.stack import ROOT, run
from harness.visitor import Visitor
from harness.waiting import wait_for

FIRST_SCHEMA = ROOT / "sidecar/jetty_watchdog/db/migrations/001_workers_and_incidents.sql"
STORED_BY_0_1 = """
create role worker login;
grant connect on database watchdog to worker;
set role sidecar;
create table schema_versions (version integer primary key);
insert into schema_versions values (1);
{schema}
grant execute on function flag_dead to worker;
insert into incidents (worker, container, run, cause, culprit, overrun, lost, seconds, log) values (
    'w1', '0123456789ab', gen_random_uuid(), 'overrun', 'a.B.c(B.java:1)',
    '{{"request": "GET /", "request_id": "r", "limit": 3, "state": "RUNNABLE",
       "stack": ["a.B.c(B.java:1)"]}}', 2, 1.5, 'last words');
"""


def add_incidents(stack, count):
    stack.sql(
        "insert into incidents (container, run, kind, place, log, overrun)"
        " select '', gen_random_uuid(), 'loop', 'place ' || n % 50, 'words',"
        f""" '{{"scene": {{"dump": "threads"}}}}' from generate_series(1, {count}) n"""
    )


def test_a_database_of_version_0_1_opens_whole_and_retention_spares_it(new_stack):
    stack = new_stack(POOL_SIZE=1)
    stack.compose("up", "-d", "--wait", "db")
    stack.sql(STORED_BY_0_1.format(schema=FIRST_SCHEMA.read_text()))
    stack.docker.restart(stack.name("db"))
    stack.up()
    wait_for(lambda: stack.sql("select max(version) from schema_versions") == "2")
    report = stack.watchdog("incidents", "1").stdout
    assert "GET / ran past its 3s limit, busy at a.B.c" in report and "| last words" in report
    assert stack.ask("incidents")["causes"][0]["lost"] == 2
    assert stack.sql("select to_regrole('worker')") == ""

    add_incidents(stack, 1500)
    stack.sql("select setval(pg_get_serial_sequence('incidents', 'id'), 100200)")
    add_incidents(stack, 1000)
    kept = "select count(*), count(log), count(overrun #> '{scene,dump}') from incidents"
    wait_for(lambda: stack.sql(kept) == "1302|1001|1000")
    assert stack.watchdog("incidents", "1").stdout == report
    assert stack.sql("select sum(incidents) from causes") == "2501"


@pytest.mark.slow
def test_the_manual_s_backup_is_restored_after_down_v(new_stack, shop, tmp_path):
    page = (ROOT / "docs/backup.md").read_text()
    backup, restore = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[:2]
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, REQUEST_TIME_LIMIT=2, DATA_DIRS="uploads")
    stack.up()
    assert stack.request("/do/upload?file=uploads/a.txt", "PUT", "precious").status == 200
    stack.overrun(min(stack.workers()))
    wait_for(lambda: stack.sql("select seconds from incidents"))
    report = stack.watchdog("incidents", "1").stdout

    run("sh", "-ec", backup, **stack.options)
    stack.compose("down", "-v")
    run("sh", "-ec", restore, **stack.options)

    assert stack.request("/uploads/a.txt").text == "precious"
    assert stack.request("/do/upload?file=uploads/a.txt", "PUT", "more").status == 200
    assert stack.watchdog("incidents", "1").stdout == report
    assert "shop.Runaways.loop" in stack.dashboard("/incidents/1").text
    visitor = Visitor(stack)
    visitor.text("/cart/add?item=tea")
    stack.replace(min(stack.workers()))
    assert visitor.text("/cart/show") == "null [tea]"
    assert stack.sql("select max(id) from incidents") == "2"
