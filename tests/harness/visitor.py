import re
from http.cookies import SimpleCookie
from urllib.parse import urlencode


class Visitor:
    """A client with cookies. `on` moves it to a worker, as Apache does when its own has left."""

    def __init__(self, stack, prefix="", headers=None):
        self.stack, self.prefix, self.headers = stack, prefix, headers or {}
        self.cookies = {}

    def request(self, path, method="GET", body=None, on=None, headers=None):
        if on:
            session = self.cookies.get("JSESSIONID", "none")
            self.cookies["JSESSIONID"] = f"{re.sub(r'[.].*', '', session)}.{on}"
        jar = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {**({"Cookie": jar} if jar else {}), **self.headers, **(headers or {})}
        answer = self.stack.request(self.prefix + path, method, body, headers=headers)
        for line in answer.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: each.value for name, each in SimpleCookie(line).items()}
        return answer

    def text(self, path, on=None):
        answer = self.request(path, on=on)
        assert answer.status == 200, answer.text
        assert not on or answer.worker in (on, None)
        return answer.text

    def post(self, path, **fields):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request(path, "POST", urlencode(fields), headers=form)
