import contextlib
import os
import subprocess
import tempfile

from bosun.supervisor.processes.find_browser import find_browser
from support.model import calls
from support.site import Site

from .measuring import Row, medians, small_repository, timed

PAGE = "<h1>Harbour</h1><script>document.body.append('Built by a script.')</script>"


def cold(project, url):
    """With a new profile, as bosun's has. Its own requests go to a proxy that is only the site."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--window-size=1280,800",
            f"--proxy-server={url}",
        ]
        argv = [
            find_browser(os.environ),
            *flags,
            f"--user-data-dir={folder}",
            f"--screenshot={folder}/a.png",
            url,
        ]
        return timed(lambda: subprocess.run(argv, env=project.env, capture_output=True, check=True))


def measure():
    with small_repository() as project, contextlib.closing(Site()) as site:
        url, gaps = site.serve("/", PAGE), []
        project.configure(vision=True)

        def first():
            """From the reply with the call to the request with the picture."""
            project.model.requests.clear()
            project.task(calls("screenshot_url", url=url), calls("screenshot_url", url=f"{url}?again"))
            one, two, three = project.model.requests
            assert len(three.pictures) == 2
            gaps.append(three.arrived - two.answered)
            return two.arrived - one.answered

        ours, again, theirs = medians(first, gaps.pop, lambda: cold(project, url.rstrip("/")), rounds=7)
        yield Row("The first screenshot", "`chromium --headless --screenshot`", ours, theirs, target=1.3)
        yield Row("A second one", "the same", again, theirs, target=0.5)
