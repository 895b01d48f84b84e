"""Several applications, each with a pool of its own, as in examples/blog.yml."""

import ipaddress
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.load import Load
from harness.visitor import Visitor
from harness.waiting import wait_for
from harness.wars import put_version

BLOG = {"pool": "blog", "prefix": "/blog"}


@pytest.fixture(scope="module")
def both(shop, tmp_path_factory):
    folder = put_version(shop, tmp_path_factory.mktemp("both"), "shop")
    return put_version(shop, folder, "blog", name="blog.war")


@pytest.fixture(scope="module")
def two_pools(both, module_stack):
    stack = module_stack(WEBAPPS=both, POOL_SIZE=2, examples=["blog.yml"])
    stack.up()
    return stack


def test_each_request_goes_to_the_pool_of_its_route(two_pools):
    stack = two_pools
    shop_worker, blog_worker = min(stack.workers()), min(stack.workers("blog"))
    for path, version in [
        *(("/version.txt", "shop"), ("/blog/version.txt", "blog"), ("/blog;x/version.txt", "blog")),
        *(("/blog/../version.txt", "shop"), ("//blog//version.txt", "blog")),
    ]:
        for worker in (shop_worker, blog_worker):
            assert stack.request(path, on=worker).text == version
    assert stack.request("/blogs/version.txt").status == 404
    assert stack.shell(shop_worker, "ls /tmp/release/webapps").stdout == "ROOT\nROOT.properties\n"
    assert [(p["name"], p["limit"]) for p in stack.ask("status")["pools"]] == [
        ("blog", 5),
        ("jetty", 30),
    ]


def test_one_pool_s_code_gets_at_nothing_of_another_s(two_pools):
    stack = two_pools
    shop_worker, blog_worker = min(stack.workers()), min(stack.workers("blog"))
    shopper, reader = Visitor(stack), Visitor(stack, "/blog")
    shopper.text("/cart/add?item=tea")
    reader.cookies = dict(shopper.cookies)
    assert reader.text("/cart/show") == "null []"

    def secrets(worker):
        return set(stack.shell(worker, "tail -qn1 /run/secrets/* -v").stdout.split())

    common = secrets(shop_worker) & secrets(blog_worker)
    assert not [each for each in common if re.search("[0-9a-f]{8}", each)]
    assert "Permission denied" in stack.shell(blog_worker, "ls /releases", check=False).stderr

    shop_run = stack.sql(f"select run from workers where container = '{shop_worker}'")
    assert stack.sql("select count(distinct owner) from sessions") == "2"
    seen = stack.sql_as(blog_worker, "select count(distinct owner) from sessions")
    assert seen.stdout == "1\n"
    flag = f"select flag_dead('{shop_run}', '{shop_worker}', null)"
    assert "insufficient_privilege" in stack.sql_as(blog_worker, flag).stderr
    assert stack.sql("select count(*) from workers where status = 'dead'") == "0"


def test_a_storm_in_one_pool_fails_no_request_of_another(two_pools):
    stack = two_pools
    shop_workers, blog_workers = stack.workers(), stack.workers("blog")
    # More than Apache has threads.
    with Load(stack), ThreadPoolExecutor(1300) as threads:
        storm = threads.map(lambda n: stack.request(f"/blog/do/sleep?n={n}").status, range(1300))
        assert set(storm) == {503, 504}
        stack.wait_until_whole(2, without=blog_workers, **BLOG)
        stack.compose("scale", "blog=1")
        stack.wait_until_whole(1, **BLOG)
    assert stack.workers() == shop_workers
    assert {entry["pool"] for entry in stack.ask("quarantine")} == {"blog"}


@pytest.mark.slow
def test_a_reused_address_leads_no_request_to_another_pool(new_stack, both):
    stack = new_stack(WEBAPPS=both, POOL_SIZE=2, examples=["blog.yml"])
    stack.up()
    stack.docker.pause(stack.name("sidecar"))  # It is as good as down, and frees no address.
    shop_worker, blog_worker = min(stack.workers()), min(stack.workers("blog"))
    before = {worker: stack.address(worker) for worker in (shop_worker, blog_worker)}
    stack.cli("stop", *before)
    # Docker gives out the lowest free address.
    for worker in sorted(before, key=lambda w: ipaddress.ip_address(before[w]), reverse=True):
        stack.docker.start(worker)
        assert stack.address(worker) in set(before.values()) - {before[worker]}
        wait_for(lambda w=worker: stack.docker.logs(w).count(b"Started oejs.Server@") == 2)

    for prefix, pool, worker in (("", "jetty", shop_worker), ("/blog", "blog", blog_worker)):
        answers = {stack.request(f"{prefix}/do/work", on=worker).worker for _ in range(6)}
        assert answers == stack.workers(pool).keys() - {worker}


@pytest.mark.slow
def test_a_pool_with_a_host_name_joins_a_running_site_and_deploys_alone(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "shop")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=1)
    stack.up()
    shop_workers = stack.workers()
    put_version(shop, folder, "one", name="blog.war")
    stack.examples = ["blog.yml"]
    stack.override({"init": {"environment": {"ROUTE_BLOG": "Blog.Example"}}})
    stack.up()

    def version(host):
        return stack.request("/version.txt", headers={"Host": host}).text

    wait_for(lambda: version("BLOG.example.:8080") == "one")
    put_version(shop, folder, "two", name="blog.war")
    stack.deploy("blog")
    assert (version("blog.example"), version("www.blog.example")) == ("two", "shop")
    assert stack.workers() == shop_workers

    stack.override({"blog": {"volumes": ["data:/data"]}})
    stack.up()
    stack.wait_for_log("ERROR .*blog-. gets no traffic: it shares /data with the pool jetty")


def test_overlapping_routes_start_nothing(new_stack, both):
    override = {"init": {"environment": {"ROUTE_BLOG": "/"}}}
    stack = new_stack(WEBAPPS=both, examples=["blog.yml"], override=override)
    assert stack.compose("up", "-d", "apache", check=False).returncode != 0
    assert "The routes of the pools blog (/) and jetty (/) overlap" in stack.log("init")
