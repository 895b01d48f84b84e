"""JAVA_OPTIONS reaches the JVM as typed, or the start is refused."""

import re

from harness.stack import run

ARRIVING = {
    "-Da=x#y": "x#y",
    "-Da=O'Brien": "O'Brien",
    "-Da=O'Brien -Db=D'Arcy": "O'Brien",
    '-Da=5" -Db=7"': '5"',
    '-Da={"b":"c"}': '{"b":"c"}',
    "-Da=$HOME`id`$(id)&*": "$HOME`id`$(id)&*",
    "-Da=@/etc/passwd": "@/etc/passwd",
    "-Da=C:\\new\\\\dir\\": "C:\\new\\\\dir\\",
    '-Da="\\d+ \\t"': "\\d+ \\t",
    '-Da="My shop"': "My shop",
    "-Da='My café'": "My café",
    '"-Da=My shop"': "My shop",
    "-D'a=My shop'": "My shop",
    '-Da=/opt/"My shop"/lib': "/opt/My shop/lib",
    '-Da="O\'Brien #1 -x"': "O'Brien #1 -x",
    '-Da="say \\"hi\\" \\\\"': 'say "hi" \\',
    '-Da=""': "",
    "\r\n# It's a comment\r\n\t-Da=1 # So is this\r\n": "1",
    "--add-opens java.base/java.net=ALL-UNNAMED -Da=1": "1",
}
REFUSED = {
    '-Db=1 -Da="secret -Dz=1': "the word after -Db has unpaired quotes. Put one pair .*",
    "-Da='secret\n-Dz=1'": "the first word has unpaired quotes. Put one pair .*",
    '-Da="secret -Dz="1"': "the first word has unpaired quotes. Put one pair .*",
    '"-Da=secret -Dz=1"': "one pair of quotes holds several options. Quote only values, .*",
    "-Da=My secret": "the word after -Da is no option. Start each with .*",
    "-Da=secret \\\n-Dz=1": "the word after -Da is no option. Start each with .*",
    "Da=secret": "the first word is no option. Start each with .*",
    "@/data/options": "the first word is no option. Start each with .*",
}


def start_java(worker, options):
    """Runs the entry point once more in a worker, for a JVM that prints its properties and ends."""
    variable = f"--env=JAVA_OPTIONS={options} -XshowSettings:properties -version"
    entry_point = ["bash", "/opt/watchdog/entrypoint.sh"]
    return run("docker", "exec", variable, worker, *entry_point, check=False)


def test_options_arrive_as_typed(stack):
    worker = min(stack.wait_until_whole(3))

    def properties(options):
        printed = start_java(worker, f"{options} -Dz=1").stderr
        return dict(re.findall(r"(?m)^    ([az]) = (.*)$", printed))

    assert {options: properties(options) for options in ARRIVING} == {
        options: {"a": value, "z": "1"} for options, value in ARRIVING.items()
    }


def test_unclear_options_are_refused_without_showing_their_values(stack):
    worker = min(stack.wait_until_whole(3))
    for options, message in REFUSED.items():
        refused = start_java(worker, options)
        assert refused.returncode == 78, options
        assert re.fullmatch(f"jetty-watchdog: In JAVA_OPTIONS, {message}\n", refused.stderr)
        assert "secret" not in refused.stderr
