import json

from loguru import logger

from jetty_watchdog.common import log


def test_no_text_can_forge_a_log_line(capsys):
    log.configure()
    logger.info("a\n12:00 SUCCESS \x1b[2J\u2028\u202e <red>{x}</red> é…")
    logger.remove()
    assert capsys.readouterr().out.endswith(
        " INFO     a\\n12:00 SUCCESS \\x1b[2J\\u2028\\u202e <red>{x}</red> é…\n"
    )


def test_a_json_log_has_one_object_to_a_line(capsys):
    log.configure("JSON")
    logger.bind(pool="blog").warning('a\n"{b}" <red>')
    logger.remove()
    line = json.loads(capsys.readouterr().out)
    assert line.pop("time")
    assert line == {"level": "warning", "message": 'a\\n"{b}" <red>', "pool": "blog"}
