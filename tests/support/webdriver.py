"""Firefox and WebKit as Debian ships them, which Playwright cannot drive, with loudspeakers that a test can hear.

Both take WebDriver's commands: WebKit over HTTP, and Firefox over its own socket, so that it needs no driver program.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from tests.support.editing import spelled
from tests.support.harness import Client, free_port, wait_for

RATE = 44_100
#: On resuming, WebKit on Linux leaves out as much sound as the sound server had taken ahead at the pause. Ours takes
#: 4,096 bytes at a time, so the output has eight channels and the first is heard: a block lasts 3 ms, and not 23.
CHANNELS = 8
FRAME_BYTES = 4 * CHANNELS
KEYS = {"Enter": "\ue007", "Home": "\ue011", "Space": " ", "Backspace": "\ue003", "Control": "\ue009"}
#: No name is looked up, so nothing but the test's own server can be reached.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.normandy.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.ipc.processPrelaunch.enabled": False,
}


@contextmanager
def running(*command, environment, **options):
    """A program, which is ended with all its children."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    command = ["setpriv", "--pdeathsig", "TERM", *command]  # Even if the tests are killed.
    with subprocess.Popen(command, env=environment, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def connect(port):
    def attempt():
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), timeout=120)

    return wait_for(attempt)


class Loudspeaker:
    """Keeps all that a sound server plays."""

    def __init__(self, pipe):
        self.played = bytearray()
        threading.Thread(target=self._listen, args=[pipe], daemon=True).start()

    def _listen(self, pipe):
        with pipe.open("rb", buffering=0) as sound:
            while block := sound.read(2**16):
                self.played += block

    @property
    def position(self):
        return len(self.played) // FRAME_BYTES

    def since(self, position):
        """The samples after a position. Exact zeros are left out: they are the output waiting for the browser."""
        samples = np.frombuffer(self.played[FRAME_BYTES * position : FRAME_BYTES * self.position], np.float32)
        samples = samples[::CHANNELS]
        return samples[samples != 0]


@contextmanager
def loudspeaker(folder, environment):
    pipe, address = folder / "sound", folder / "speaker"
    environment["PULSE_SERVER"] = f"unix:{address}"
    sink = f"module-pipe-sink file={pipe} format=float32le rate={RATE} channels={CHANNELS}"
    sink += " channel_map=surround-71 use_system_clock_for_timing=yes"
    options = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm", "-L", sink]
    options += ["-L", f"module-native-protocol-unix socket={address} auth-anonymous=1"]
    with running("pulseaudio", *options, environment=environment):
        wait_for(address.exists)
        yield Loudspeaker(pipe)


class Window:
    """`send(name, path, body)` gives a command, by Firefox's name for it and by WebDriver's path."""

    def __init__(self, send):
        self.send = send

    def go(self, url):
        self.send("Navigate", "url", {"url": url})

    def evaluate(self, expression):
        return self.send("ExecuteScript", "execute/sync", {"script": f"return {expression}", "args": []})

    def wait(self, expression):
        """The expression's value, once it is true. A page that is being left may fail to answer."""

        def value():
            with suppress(RuntimeError):
                return self.evaluate(expression)

        try:
            return wait_for(value, seconds=60, pause=0.1)
        except TimeoutError:
            pytest.fail(f"{expression} is {self.evaluate(expression)} on:\n{self.evaluate('document.body.innerText')}")

    def shows(self, text):
        self.wait(f"document.body.innerText.includes({text!r})")

    def click(self, text):
        """With the mouse, on the button or label that begins with this text."""
        usable = "[...document.querySelectorAll('button:enabled, label')].filter((e) => e.checkVisibility())"
        found = f"{usable}.find((e) => e.innerText.trim().startsWith({text!r}))"
        [element] = self.wait(f"document.readyState === 'complete' && {found}").values()
        self.send("ElementClick", f"element/{element}/click", {"id": element})

    def press(self, keys):
        """As `tests.support.editing.press`."""
        actions = []
        for key in spelled(keys):
            held = [KEYS.get(name, name) for name in key.split("+")]
            actions += [{"type": "keyDown", "value": value} for value in held]
            actions += [{"type": "keyUp", "value": value} for value in reversed(held)]
        self.send("PerformActions", "actions", {"actions": [{"type": "key", "id": "keys", "actions": actions}]})

    def set_cookie(self, name, value):
        self.send("AddCookie", "cookie", {"cookie": {"name": name, "value": value, "path": "/"}})


@contextmanager
def firefox(folder, environment):
    port, profile = free_port(), folder / "profile"
    profile.mkdir()
    preferences = {**FIREFOX_PREFERENCES, "marionette.port": port}
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in preferences.items()))
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with running(*command, environment=environment), connect(port) as line, line.makefile("rb") as answers:

        def receive():
            length = b"".join(iter(lambda: answers.read(1) or b":", b":"))
            return json.loads(answers.read(int(length)))

        def send(name, _path, body):
            message = json.dumps([0, 1, f"WebDriver:{name}", body]).encode()
            line.sendall(b"%d:%b" % (len(message), message))
            *_, error, result = receive()
            if error:
                raise RuntimeError(error)
            return (result or {}).get("value")

        receive()  # Its greeting.
        send("NewSession", "", {})
        yield Window(send)


@contextmanager
def webkit(folder, environment):
    screen = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x900x24", "-nolisten", "tcp"]
    with running(*screen, environment=environment, stdout=subprocess.PIPE) as display:
        environment = {**environment, "DISPLAY": f":{int(display.stdout.readline())}", "NO_AT_BRIDGE": "1"}
        environment["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"  # There is no graphics card.
        driver = Client(free_port(), {})

        def post(path, body):
            reply = driver.post(path, body)
            if reply.status != 200:
                raise RuntimeError(reply.body)
            return reply.json()["value"]

        with running("WebKitWebDriver", f"--port={driver.port}", environment=environment):
            connect(driver.port).close()
            session = post("/session", {"capabilities": {}})["sessionId"]
            post(f"/session/{session}/window/rect", {"width": 1366, "height": 900})
            yield Window(lambda _name, path, body: post(f"/session/{session}/{path}", body))
