"""What is stored stays bounded for each pool, and survives a backup."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.manual import BACKUP, RESTORE
from harness.stack import run
from harness.visitor import Visitor
from harness.waiting import wait_for
from harness.wars import put_version

FORGED_FLAG = "select flag_dead(gen_random_uuid(), repeat('0', 12), null)"
ONE_BLOG_WORKER = {"blog": {"deploy": {"replicas": 1}}}


@pytest.fixture(scope="module")
def two_pools(shop, module_stack, tmp_path_factory):
    folder = put_version(shop, tmp_path_factory.mktemp("both"), "shop")
    put_version(shop, folder, "blog", name="blog.war")
    stack = module_stack(
        examples=["blog.yml"],
        override=ONE_BLOG_WORKER,
        **{"WEBAPPS": folder, "POOL_SIZE": 1, "REQUEST_TIME_LIMIT": 2},
    )
    stack.up()
    wait_for(lambda: stack.sql("select count(*) from workers") == "2")
    return stack


def incidents(pool, count, places=50, overrun='{"scene": {"dump": "threads"}}'):
    return (
        "insert into incidents (pool, container, run, kind, place, log, overrun)"
        f" select '{pool}', '', gen_random_uuid(), 'loop', 'place ' || n % {places}, 'words',"
        f" '{overrun}' from generate_series(1, {count}) n;"
    )


def notes(pool, count, seconds):
    series = f"from generate_series(1, {count}) n;"
    return (
        f"insert into timings select '{pool}', 'GET', '/' || n, 1, {seconds} {series}"
        f"insert into slow_places select '{pool}', n, 1, now(), '', 1, '', '', '{{}}' {series}"
    )


def test_retention_bounds_each_pool_and_takes_nothing_from_another(two_pools):
    stack = two_pools
    stack.sql(incidents("jetty", 60) + notes("jetty", 5, seconds=1))
    stack.sql(
        incidents("blog", 98_000, places=1100)
        + incidents("blog", 1, overrun='"a worker may store anything"')
        + incidents("blog", 1, overrun='{"scene": []}')
        + incidents("blog", 2200, places=1100)
        + notes("blog", 1100, seconds=9)
    )

    def kept(pool):
        tables = "incidents", "causes", "slow_places", "timings"
        counts = (f"(select count(*) from {table} where pool = '{pool}')" for table in tables)
        return stack.sql(f"select {', '.join(counts)}")

    def with_evidence(pool):
        evidence = "count(log), count(overrun #> '{scene,dump}')"
        return stack.sql(f"select {evidence} from incidents where pool = '{pool}'")

    wait_for(lambda: with_evidence("blog") == "1000|1000", 60)
    assert kept("blog") == "100000|1000|1000|1000"
    assert (kept("jetty"), with_evidence("jetty")) == ("60|50|5|5", "60|60")
    assert stack.sql("select min(id) from incidents where pool = 'blog'") == str(60 + 203)

    stack.sql(incidents("jetty", 1500, places=1))
    wait_for(lambda: with_evidence("jetty") == "1049|1049", 45)  # With the latest of each cause.
    assert stack.sql("select sum(incidents) from causes where pool = 'jetty'") == "1560"


def test_forged_flags_are_bounded_and_crowd_out_no_real_one(two_pools):
    stack = two_pools
    shop_worker, blog_worker = min(stack.workers()), min(stack.workers("blog"))

    def accepted(worker, flags):
        said = stack.sql_as(worker, *[FORGED_FLAG] * flags).stderr
        assert said.count("ERROR") == said.count("has raised too many dead flags")
        return flags - said.count("ERROR")

    def an_hour_passes():
        stack.sql("update unknown_flags set since = since - interval '61 minutes'")

    stack.compose("stop", "sidecar")
    with ThreadPoolExecutor() as threads:
        assert sum(threads.map(accepted, [shop_worker] * 3, [200] * 3)) == 500
    assert accepted(blog_worker, 128) == 128
    stack.overrun(shop_worker)
    real = f"select overrun->>'request' from incidents where container = '{shop_worker}'"
    assert wait_for(lambda: stack.sql(real)) == "GET /do/loop"

    an_hour_passes()
    assert accepted(shop_worker, 1) == 0
    describe = "update incidents set kind = 'flagged', place = '' where kind is null"
    stack.sql(describe)
    assert accepted(shop_worker, 300) == 300
    stack.sql(describe)
    assert accepted(shop_worker, 300) == 200

    stack.compose("start", "sidecar")
    stack.wait_until_whole(1, without=[shop_worker])


def test_a_removed_pool_loses_its_login_until_it_returns(two_pools):
    stack = two_pools
    reader, shop_worker = Visitor(stack, "/blog"), min(stack.workers())
    reader.text("/cart/add?item=tea")
    role = stack.sql("select role from pools where name = 'blog'")
    connections = f"select count(*) from pg_stat_activity where usename = '{role}'"
    wait_for(lambda: stack.sql(f"select count(*) from sessions where owner = '{role}'") == "1")
    assert stack.sql(connections) != "0"
    # As after another project's backup was restored here, on a server that both use.
    foreign = "watchdog_shop_0123abcd"
    stack.sql(
        f"set role sidecar; create role {foreign} login;"
        f"grant execute on function flag_dead to {foreign};"
        f"insert into pools values ('shop', '{foreign}')"
    )
    orphan = min(stack.workers("blog"))

    stack.examples = []
    stack.override({})
    stack.up()
    wait_for(lambda: stack.sql(connections) == "0", 20)
    assert "is not permitted to log in" in stack.sql_as(orphan, "select 1").stderr
    assert stack.sql_as(shop_worker, "select 1").stdout == "1\n"
    assert stack.sql(f"select rolcanlogin from pg_roles where rolname = '{foreign}'") == "t"

    stack.cli("rm", "--force", orphan)
    stack.examples = ["blog.yml"]
    stack.override(ONE_BLOG_WORKER)
    stack.up()
    wait_for(lambda: stack.sql_as(stack.name("blog"), "select 1").stdout == "1\n")
    wait_for(lambda: reader.request("/version.txt").text == "blog")
    assert reader.text("/cart/show") == "null [tea]"


@pytest.mark.slow
def test_the_manual_s_backup_is_restored_after_down_v(new_stack, shop, tmp_path):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, REQUEST_TIME_LIMIT=2, DATA_DIRS="uploads")
    stack.up()
    assert stack.request("/do/upload?file=uploads/a.txt", "PUT", "precious").status == 200
    stack.overrun(min(stack.workers()))
    wait_for(lambda: stack.sql("select seconds from incidents"))
    report = stack.watchdog("incidents", "1").stdout

    run("sh", "-ec", BACKUP, **stack.options)
    stack.compose("down", "-v")
    run("sh", "-ec", RESTORE, **stack.options)

    assert stack.request("/uploads/a.txt").text == "precious"
    assert stack.request("/do/upload?file=uploads/a.txt", "PUT", "more").status == 200
    assert stack.watchdog("incidents", "1").stdout == report
    assert "shop.Runaways.loop" in stack.dashboard("/incidents/1").text
    visitor = Visitor(stack)
    visitor.text("/cart/add?item=tea")
    stack.replace(min(stack.workers()))
    assert visitor.text("/cart/show") == "null [tea]"
    assert stack.sql("select max(id) from incidents") == "2"
