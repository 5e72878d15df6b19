"""Web pages on loopback."""

from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from .server import LoopbackServer


@dataclass
class Page:
    body: str | bytes = ""
    media_type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: dict = field(default_factory=dict)
    hangs: bool = False


def redirect(url):
    return Page(status=302, headers={"location": url})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.last_headers = self.headers
        page = self.server.pages.get(self.path.partition("?")[0], Page("Not here.", status=404))
        if page.hangs:
            self.server.closed.wait()
        self.send_response(page.status)
        for name, value in {"content-type": page.media_type, **page.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page.body.encode() if isinstance(page.body, str) else page.body)

    def do_POST(self):
        self.server.posted.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
        self.do_GET()

    def log_message(self, *_):
        pass


class Site(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.pages, self.asked, self.connections = {}, [], 0
        self.posted = []
        self.start()

    def serve(self, path, page):
        """Gives its address."""
        self.pages[path] = page if isinstance(page, Page) else Page(page)
        return f"http://{self.host}{path}"

    def verify_request(self, *_):
        self.connections += 1
        return True
