"""Work through the brokers, timed by the command itself, beside the same command outside bosun."""

import contextlib
import functools
import io
import json
import statistics
import subprocess
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from support.model import runs

from .measuring import Row, medians, small_repository

FILES, PACKAGES = 20_000, 300


def compare(project, command, *, before=":", times=1):
    timer = f'{before}; a=$EPOCHREALTIME; {command} >/dev/null || exit; echo "$a $EPOCHREALTIME"'
    project.write("timed.sh", f"for _ in $(seq {times + 1}); do {timer}; done")

    def seconds(output):
        """The first is left out: it starts the workers."""
        pairs = map(str.split, output.splitlines()[1 : times + 1])
        return statistics.median(float(end) - float(start) for start, end in pairs)

    def inside():
        run = project.task(runs("bash timed.sh"), mode="sandboxed")
        return seconds(run.events("tool_result")[0]["content"])

    def outside():
        return seconds(
            subprocess.check_output(["bash", "timed.sh"], cwd=project.root, env=project.env, text=True)
        )

    return medians(inside, outside, rounds=5)


class Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def copyfile(self, source, outputfile):
        self.connection.sendfile(source)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(project):
    (folder := project.base / "served").mkdir()
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.configure(network={"allow": [f"127.0.0.1:{server.server_port}"]}, find_checks=False)
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish_packages(project, folder, url):
    names = [f"package-{number}" for number in range(PACKAGES)]
    for name in names:
        files = {f"{number}.js": f"// {name} {number}\n" * 200 for number in range(20)}
        files["package.json"] = json.dumps({"name": name, "version": "1.0.0"})
        with tarfile.open(folder / f"{name}.tgz", "w:gz") as archive:
            for path, text in files.items():
                (member := tarfile.TarInfo(f"package/{path}")).size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
    top = {"dependencies": dict.fromkeys(names, "1.0.0")}
    locked = {f"node_modules/{name}": {"version": "1.0.0", "resolved": f"{url}/{name}.tgz"} for name in names}
    project.write("package.json", json.dumps(top))
    project.write("package-lock.json", json.dumps({"lockfileVersion": 3, "packages": {"": top, **locked}}))
    project.write(".gitignore", "node_modules\n.cache\nbig\n")


def measure():
    outside = "outside bosun"
    with small_repository() as project:
        for number in range(FILES):
            project.write(f"src/{number // 20}/{number}.txt", str(number))
        project.git("config", "gc.auto", "0")
        project.git("add", "-A")
        project.git("commit", "-qm", "Many")
        yield Row(
            f"`git status` among {FILES:,} files", outside, *compare(project, "git status", times=15), 1.2
        )
        commit = compare(project, "git commit -qam Next", before="echo x >> README.md", times=15)
        yield Row("`git commit -a` there", outside, *commit, 2)
    with small_repository() as project, serving(project) as (folder, url):
        publish_packages(project, folder, url)
        with open(folder / "big", "wb") as file:
            file.truncate(10**9)
        download = compare(project, f"curl -sf -o big {url}/big", before="rm -f big")
        yield Row("A download of 1 GB from loopback", outside, *download, 1.5)
        (project / "big").unlink()
        npm = "npm ci --cache .cache --no-audit --no-fund --no-update-notifier"
        install = compare(project, npm, before="rm -rf .cache node_modules")
        yield Row(f"`npm ci` of {PACKAGES} packages from loopback", outside, *install, 1.15)
