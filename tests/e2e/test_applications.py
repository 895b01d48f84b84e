"""Old and new applications run unchanged."""

import html
import json
import re

import pytest

from harness import java
from harness.visitor import Visitor
from harness.waiting import wait_for
from harness.wars import put_version

both_apis = pytest.mark.parametrize("prefix", ["", "/old"], ids=["jakarta", "javax"])


@both_apis
def test_jstl_an_extra_jar_and_tomcat_s_jndi_entries_work(full_stack, prefix):
    assert full_stack.request(f"{prefix}/list.jsp").text.strip() == "246"
    assert full_stack.request(f"{prefix}/do/jndi").text == "postgres 19 green"


@both_apis
def test_a_kept_folder_is_shared_and_other_writes_fail_loudly(full_stack, prefix):
    stack = full_stack
    a, b = stack.workers()
    upload = stack.request(f"{prefix}/do/upload?file=uploads/a.txt", "PUT", prefix + "!", on=a)
    assert upload.status == 200
    assert stack.request(f"{prefix}/uploads/a.txt", on=b).text == prefix + "!"
    assert stack.request(f"{prefix}/uploads/readme.txt").text == "shipped"

    assert stack.request(f"{prefix}/do/upload?file=folder/a.txt", "POST", "x", on=a).status == 500
    assert b"folder/a.txt: Read-only file system" in stack.docker.logs(a)


@pytest.mark.parametrize(
    ("path", "status"), [("/do/throw", 500), ("/folder/", 403), ("/WEB-INF/web.xml", 404)]
)
def test_a_javax_application_s_error_pages_show_no_stack_or_listing(full_stack, path, status):
    answer = full_stack.request(f"/old{path}")
    assert answer.status == status
    assert not re.search(r"\.java|shop\.|jetty|listed\.txt|customer", answer.text, re.IGNORECASE)


def test_the_clock_follows_a_javax_request_onto_another_thread(full_stack):
    victim = min(full_stack.workers())
    assert full_stack.request("/old/do/suspend?ms=2500").text == "0 0"
    assert full_stack.request("/old/do/async", on=victim).status == 504
    full_stack.wait_for_log("GET /old/do/async ran past its 2s limit, busy at shop.Runaways.loop")
    full_stack.wait_until_whole(2, without=[victim])


@pytest.mark.slow
def test_servlet_6_1_is_served_and_a_hook_that_hangs_holds_up_no_drain(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    (folder / "ROOT.properties").write_text("environment=ee11")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=1)
    stack.up()
    assert [stack.request(path).text.strip() for path in ("/do/api", "/list.jsp")] == ["6.1", "246"]
    assert stack.request("/folder/").status == 403

    assert stack.request("/do/hang-at-exit").status == 200
    stack.docker.stop(worker := min(stack.workers()), timeout=120)
    assert stack.docker.inspect_container(worker)["State"]["ExitCode"] == 0


def hidden_fields(page):
    inputs = re.findall(r"<input[^>]*type=.hidden.[^>]*>", page)
    pairs = (re.search(r"name=.([^'\"]*).*?value=.([^'\"]*)", each, re.DOTALL) for each in inputs)
    return dict(pair.groups() for pair in pairs if pair)


def multipart(fields, name, content):
    parts = [f'name="{key}"\r\n\r\n{value}' for key, value in fields.items()]
    parts.append(f'name="files"; filename="{name}"\r\n\r\n{content}')
    body = "".join(f"--cut\r\nContent-Disposition: form-data; {part}\r\n" for part in parts)
    return body + "--cut--\r\n", {"Content-Type": "multipart/form-data; boundary=cut"}


@pytest.mark.slow
def test_published_applications_work_through_a_replacement(new_stack, tmp_path):
    folder = java.build_greeter(tmp_path / "webapps")
    for name, artifact in [
        ("wiki", "org.apache.jspwiki:jspwiki-war:2.12.5:war"),
        ("hawtio", "io.hawt:hawtio-war:4.2.0:war"),
    ]:
        [war] = java.download(artifact, tmp_path / name).iterdir()
        war.rename(folder / f"{name}.war")
    # A first page of the wiki takes several times the limit to compile.
    options = "-XX:TieredStopAtLevel=1 -Dhawtio.authenticationEnabled=false"
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=2, REQUEST_TIME_LIMIT="3s", JAVA_OPTIONS=options)
    stack.up()
    assert dict(re.findall(r"Released (\w+).war .* on (\w+)", stack.log("init"))) == {
        "greeter": "jakarta",
        "hawtio": "jakarta",
        "wiki": "javax",
    }
    writer, guest = Visitor(stack, "/wiki"), Visitor(stack, "/greeter")

    def replace_the_worker_of(visitor):
        stack.replace(visitor.cookies["JSESSIONID"].rpartition(".")[2])

    assert json.loads(guest.text("/visit")) == {"visits": 1}
    assert json.loads(guest.text("/stock")) == ["tea"]
    replace_the_worker_of(guest)
    assert json.loads(guest.text("/visit")) == {"visits": 2}
    assert "<title>Hawtio</title>" in stack.request("/hawtio/").text
    vendor = "/hawtio/jolokia/read/java.lang:type=Runtime/SpecVersion"
    assert json.loads(stack.request(vendor).text)["value"] == "21"

    def edit(text):
        fields = hidden_fields(writer.text("/Edit.jsp?page=Notes"))
        saved = writer.post("/Edit.jsp?page=Notes", **fields, _editedtext=text, ok="Save")
        assert saved.status == 302 and "Wiki.jsp?page=Notes" in saved.headers["Location"]

    edit("The first words")
    form = writer.text("/Upload.jsp?page=Notes")
    action = html.unescape(re.search(r'action="/wiki(/attach[^"]*)', form)[1])
    body, headers = multipart(hidden_fields(form), "list.txt", "tea and milk")
    assert "Upload.jsp" in writer.request(action, "POST", body, headers=headers).headers["Location"]
    replace_the_worker_of(writer)
    assert "The first words" in writer.text("/Wiki.jsp?page=Notes")
    assert writer.text("/attach/Notes/list.txt") == "tea and milk"
    assert "ran past" not in stack.log()


@pytest.mark.slow
def test_the_recipe_runs_scheduled_jobs_in_one_place_also_through_a_deploy(new_stack, shop):
    jobs = {"environment": {"JAVA_OPTIONS": "-Dshop.jobs=true"}}
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=2, examples=["jobs.yml"], override={"jobs": jobs})
    stack.up()

    def runners():
        return stack.on_data("touch jobs; uniq jobs").split()

    assert wait_for(runners) == [*stack.workers("jobs")]
    stack.deploy()
    stack.compose("up", "-d", "--wait", "--no-deps", "--force-recreate", "jobs")
    wait_for(lambda: runners()[1:] == [*stack.workers("jobs")])
    assert not {stack.request("/do/work").worker for _ in range(6)} & stack.workers("jobs").keys()
