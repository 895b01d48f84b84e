import pytest

from harness.manual import BACKUP, RESTORE
from harness.stack import run


@pytest.mark.slow
def test_a_backup_is_restored_whatever_is_mounted_below_data(new_stack, shop, tmp_path):
    (uploads := tmp_path / "uploads").mkdir()
    uploads.chmod(0o777)
    (fonts := tmp_path / "fonts").mkdir()
    (fonts / "a").write_text("font")
    (licence := tmp_path / "licence").write_text("old")
    (counter := tmp_path / "counter").touch()
    counter.chmod(0o666)
    (volumes := tmp_path / "volumes.yml").write_text("volumes: {index: {}}")
    mounts = [
        f"{uploads}:/data/uploads",
        f"{fonts}:/data/my fonts [é]:ro",
        f"{licence}:/data/config/licence:ro",
        f"{counter}:/data/counter",
        "index:/data/index",
    ]
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, examples=[volumes])
    stack.up()
    stack.on_data("mkdir config")
    stack.override({"jetty": {"volumes": mounts}})
    stack.up()
    as_root = "run", "--rm", "--user=0", f"--volume={stack.project}_index:/index"
    stack.cli(*as_root, "--entrypoint=chown", "jetty-watchdog/jetty", "10001", "/index")
    files = "kept", "uploads/a", "config/own", "counter", "index/a"
    for file in files:
        assert stack.request(f"/do/write?file={file}", "PUT", file).status == 200

    run("sh", "-ec", BACKUP, **stack.options)
    stack.compose("down", "-v")
    (uploads / "a").unlink()
    counter.write_text("")
    licence.write_text("renewed")
    run("sh", "-ec", RESTORE, **stack.options)

    assert [stack.request(f"/do/read?file={file}").text for file in files] == list(files)
    assert stack.request("/do/read?file=config/licence").text == "renewed"
    for file in (*files, "new", "uploads/new", "config/new", "index/new"):
        assert stack.request(f"/do/write?file={file}", "PUT", "more").status == 200
