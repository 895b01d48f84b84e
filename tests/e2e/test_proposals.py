"""What `limits` proposes is what the workers accept and apply."""

import pytest

from harness.waiting import wait_for
from harness.wars import put_version

SLOW_PAGE = "<% Thread.sleep(3500); %>done"


@pytest.mark.slow
def test_a_proposal_spares_the_slow_page_and_no_other(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    for page in ("ROOT.overlay/report 2024,é.jsp", "admin/report2024.jsp", "admin/index.jsp"):
        (folder / page).parent.mkdir(exist_ok=True)
        (folder / page).write_text(SLOW_PAGE)
    report = "/report%202024,%C3%A9.jsp"
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=1)
    stack.up()
    for path in (report, "/admin/report2024.jsp"):
        assert stack.request(path).text == "done"
    wait_for(lambda: stack.sql("select count(*) from timings where longest > 3") == "2")

    said = stack.watchdog("limits").stdout
    assert "A page in /admin/* took" in said and "The sample is too small" in said
    assert "*" not in said.splitlines()[-1]
    stack.env_file.write_text("\n".join(said.splitlines()[-2:]))
    stack.deploy()

    assert stack.request(report).text == stack.request(report, "POST").text == "done"
    assert stack.request("/do/work?ms=3500").status == 504
