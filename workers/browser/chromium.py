"""Starting Chromium."""

import fcntl
import os
import socket
import tempfile
import time

from ...protocol.system.descendants import kill_descendants
from ...protocol.web import Visit
from ..runtime import JobError
from .devtools import BrowserLostError, DevTools

_START_S = 30
# These make requests of their own from a page's context, or start processes that no visit needs.
_UNWANTED = (
    "Translate", "MediaRouter", "OptimizationHints", "AutofillServerCommunication", "HttpsUpgrades",
    "PreconnectToSearch", "AimEnabled", "AimServerEligibilityEnabled", "AimServerRequestOnStartupEnabled",
    "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI", "WebUIReloadButton", "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess", "RenderDocument", "BackForwardCache", "Prewarm",
)  # fmt: skip
_FLAGS = (
    "--headless", "--remote-debugging-pipe", "--no-startup-window", "--no-first-run", "--disable-gpu",
    "--disable-extensions", "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--disable-default-apps", "--disable-breakpad", "--disable-dev-shm-usage", "--mute-audio",
    "--hide-scrollbars", "--password-store=basic", "--use-mock-keychain", "--force-color-profile=srgb",
    f"--disable-features={','.join(_UNWANTED)}",
    # Nothing may pass the proxy by: not loopback, not name lookups, not UDP.
    "--proxy-bypass-list=<-loopback>", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    "--disable-quic", "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)  # fmt: skip


class Chromium:
    def __init__(self, job: Visit) -> None:
        # The browser's own requests go to a port of ours at which nothing listens. Pages get another proxy.
        self._nowhere = socket.socket()
        self._nowhere.bind(("127.0.0.1", 0))
        # Its own sandbox does not work for root, nor always inside ours, where it can be done without.
        choices = [False] if os.geteuid() == 0 else [True, False] if job.is_confined else [True]
        message = ""
        for is_sandboxed in choices:
            folder = tempfile.mkdtemp(dir=os.fsdecode(job.folder))
            self.devtools = self._spawn(os.fsdecode(job.program), folder, is_sandboxed)
            try:
                self.devtools.call("Browser.getVersion", None, time.monotonic() + _START_S)
                return
            except (BrowserLostError, TimeoutError):
                self.devtools.close()
                kill_descendants()
                with open(f"{folder}/log", errors="replace") as log:
                    message = log.read(2**16)[-600:].strip()
        self._nowhere.close()
        raise JobError(f"{os.fsdecode(job.program)} did not start. BOSUN_CHROME can name another.\n{message}")

    def end(self) -> None:
        self.devtools.close()
        self._nowhere.close()
        kill_descendants()

    def _spawn(self, program: str, folder: str, is_sandboxed: bool) -> DevTools:
        (commands, writer), (reader, answers) = os.pipe(), os.pipe()
        # Out of the way of 3 and 4, where the browser expects them.
        theirs = [fcntl.fcntl(one, fcntl.F_DUPFD_CLOEXEC, 10) for one in (commands, answers)]
        proxy = f"--proxy-server=socks5://127.0.0.1:{self._nowhere.getsockname()[1]}"
        argv = [
            program,
            *_FLAGS,
            proxy,
            f"--user-data-dir={folder}/profile",
            *([] if is_sandboxed else ["--no-sandbox"]),
        ]
        env = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "DBUS_"))}
        os.chdir(folder)
        try:
            os.posix_spawn(
                program,
                argv,
                env | {"HOME": folder, "TMPDIR": "."},  # The whole path could be too long for its socket.
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, 2, f"{folder}/log", os.O_WRONLY | os.O_CREAT, 0o600),
                    (os.POSIX_SPAWN_DUP2, theirs[0], 3),
                    (os.POSIX_SPAWN_DUP2, theirs[1], 4),
                ],
                setpgroup=0,
            )
        except OSError as error:
            raise JobError(
                f"Cannot start {program}: {error.strerror}. BOSUN_CHROME can name another."
            ) from None
        finally:
            for descriptor in (commands, answers, *theirs):
                os.close(descriptor)
        return DevTools(reader, writer)
