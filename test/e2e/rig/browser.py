"""A tab of Debian's chromium, driven over the DevTools protocol on a pair of pipes, so that it opens no port."""
import base64
import contextlib
import fcntl
import json
import os
import select
import subprocess
import tempfile
import time
from pathlib import Path

from .process import wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--no-pings", "--no-proxy-server", "--remote-debugging-pipe",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    """`requests` collects every URL that the tab asks for, and `errors` what its console would show in red."""

    def __init__(self, folder):
        self.folder = Path(tempfile.mkdtemp(prefix="browser-", dir=folder))
        self.requests, self.errors = [], []
        self._session, self._last_id, self._unread = None, 0, b""

    def __enter__(self):
        self._start()
        try:
            tab = self.call("Target.createTarget", url="about:blank")["targetId"]
            self._session = self.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
            for domain in ("Page", "Runtime", "Network", "Log"):
                self.call(f"{domain}.enable")
            self.resize(1400, 1100)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        # Chromium ends, with all its children, when its commands do.
        self._commands.close()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        os.close(self._answers)

    def _start(self):
        commands, ours = os.pipe()
        self._answers, answers = os.pipe()
        self._commands = os.fdopen(ours, "wb")
        # Chromium reads 3 and writes 4. The copies lie above those, so that moving one cannot overwrite the other.
        theirs = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (commands, answers)]
        # The sandbox cannot start as root.
        flags = [*FLAGS, f"--user-data-dir={self.folder / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
        with (self.folder / "chromium.log").open("wb") as log:
            self._process = subprocess.Popen(
                ["bash", "-c", 'exec chromium "$@" 3<&{} 4>&{}'.format(*theirs), "chromium", *flags],
                pass_fds=theirs, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        for end in (commands, answers, *theirs):
            os.close(end)

    # The protocol.

    def call(self, method, **params):
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params}
        if self._session:
            command["sessionId"] = self._session
        self._commands.write(json.dumps(command).encode() + b"\0")
        self._commands.flush()
        deadline = time.monotonic() + 120
        while (message := self._receive(deadline)).get("id") != self._last_id:
            self._note(message.get("method"), message.get("params"))
        assert "error" not in message, (method, message["error"])
        return message["result"]

    def _receive(self, deadline):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._answers], [], [], max(0, deadline - time.monotonic()))
            more = ready and os.read(self._answers, 1 << 20)
            assert more, f"chromium does not answer: {(self.folder / 'chromium.log').read_text()[-800:]}"
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def _note(self, event, details):
        if event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif event == "Runtime.exceptionThrown":
            self.errors.append(details["exceptionDetails"])
        elif event == "Runtime.consoleAPICalled" and details["type"] in ("error", "assert"):
            self.errors.append(details["args"])
        elif event == "Log.entryAdded" and details["entry"]["level"] == "error":
            self.errors.append(details["entry"])

    def run(self, function, *args):
        """The result of a JavaScript function, given as text."""
        done = self.call("Runtime.evaluate", expression=f"({function})(...{json.dumps(args)})", returnByValue=True,
                         awaitPromise=True)
        assert "exceptionDetails" not in done, done["exceptionDetails"]
        return done["result"].get("value")

    # A reader's actions.

    def open(self, url):
        failure = self.call("Page.navigate", url=url).get("errorText")
        assert not failure, (url, failure)
        wait_until(lambda: self.run("(url) => location.href === url && document.readyState === 'complete'", url),
                   f"{url} loads", 120)

    @contextlib.contextmanager
    def in_background(self):
        """Another tab is in front meanwhile."""
        other = self.call("Target.createTarget", url="about:blank")["targetId"]
        wait_until(lambda: self.run("() => document.hidden"), "the tab is hidden", 30)
        yield
        self.call("Target.closeTarget", targetId=other)
        self.call("Page.bringToFront")

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale,
                  mobile=False)

    def prefer(self, theme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])

    def point(self, selector, x=0.5, y=0.5):
        """Moves the mouse to those fractions of the element's width and height, and returns where that is."""
        at = self.run("""(selector, x, y) => {
            const element = document.querySelector(selector);
            element.scrollIntoView({block: "nearest"});
            const box = element.getBoundingClientRect();
            return {x: box.left + x * box.width, y: box.top + y * box.height};
        }""", selector, x, y)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **at)
        return at

    def click(self, selector, x=0.5, y=0.5):
        at = self.point(selector, x, y)
        for step in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **at)

    def press(self, *keys):
        """Each is a letter, or one of `KEY_CODES`."""
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            code = KEY_CODES.get(key, 0)
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text, windowsVirtualKeyCode=code)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    # A reader's view.

    def text(self, selector):
        """Empty if the element is hidden. Cells are parted by tabs."""
        return self.run("""(selector) => {
            const element = document.querySelector(selector);
            return element.checkVisibility() ? element.innerText : "";
        }""", selector)

    def screenshot(self):
        """The window, as a PNG."""
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
