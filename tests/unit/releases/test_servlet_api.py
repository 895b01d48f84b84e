import shutil

import pytest

from harness.applications import jar, release, war
from jetty_watchdog.common.errors import SetupError


def descriptor(namespace, body=""):
    return {"WEB-INF/web.xml": f'<web-app xmlns="{namespace}">{body}</web-app>'}


OLD, NEW = "http://java.sun.com/xml/ns/javaee", "https://jakarta.ee/xml/ns/jakartaee"
BOTH = {"WEB-INF/classes/A.class": "javax/servlet/Filter jakarta/servlet/Filter"}
FRAMEWORK = jar({"f/Front.class": "\0f/Base\0", "f/Base.class": "jakarta/servlet/http/HttpServlet"})
LOGGING = jar({"Cleaner.class": "javax/servlet/ServletContextListener"})
INITIALIZER = "META-INF/services/javax.servlet.ServletContainerInitializer"


@pytest.mark.parametrize(
    ("members", "environment"),
    [
        ({"WEB-INF/classes/A.class": "javax/servlet/Filter"}, "ee8"),
        ({"WEB-INF/classes/A.class": "jakarta/servlet/Filter", **descriptor(OLD)}, "ee10"),
        ({"index.jsp": '<%@ page import="javax.servlet.http.*" %>'}, "ee8"),
        ({"WEB-INF/lib/spring.jar": jar({INITIALIZER: ""})}, "ee8"),
        ({"WEB-INF/lib/logging.jar": LOGGING, **descriptor(NEW)}, "ee10"),
        ({"WEB-INF/lib/logging.jar": LOGGING, **descriptor(OLD)}, "ee8"),
        (descriptor(OLD), "ee8"),
        (
            {
                "error.jsp": 'getAttribute("javax.servlet.jsp.jspException")',
                "WEB-INF/lib/spring.jar": jar({INITIALIZER.replace("javax", "jakarta"): ""}),
            },
            "ee10",
        ),
        (
            {
                "WEB-INF/lib/own.jar": jar({"A.class": "javax/servlet/annotation/WebServlet;"}),
                "WEB-INF/lib/logback.jar": jar({INITIALIZER.replace("javax", "jakarta"): ""}),
            },
            "ee8",
        ),
        ({"index.html": ""}, "ee10"),
        (descriptor(f'{NEW}" version="6.1'), "ee11"),
        (
            {
                **BOTH,
                "WEB-INF/lib/f.jar": FRAMEWORK,
                **descriptor(OLD, "<servlet-class> f.Front </servlet-class>"),
            },
            "ee10",
        ),
    ],
)
def test_the_servlet_api_is_told_from_the_most_telling_sign(tmp_path, members, environment):
    war(tmp_path / "a.war", members)
    assert (release(tmp_path) / "environments").read_text() == environment


def test_an_api_that_cannot_be_told_is_asked_for(tmp_path):
    war(tmp_path / "a.war", {**BOTH, **descriptor(OLD, "<!-- <filter-class>A</filter-class> -->")})
    with pytest.raises(SetupError, match=r"a\.war uses both .* a\.properties"):
        release(tmp_path)
    shutil.rmtree(tmp_path / ".out")
    (tmp_path / "A.Properties").write_bytes(b'\xef\xbb\xbfEnvironment = "EE8"\r\n')
    assert (release(tmp_path) / "environments").read_text() == "ee8"
