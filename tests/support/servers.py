"""Real servers on loopback, and clients that note what reaches them."""

import getpass
import json
import shutil
import subprocess
import threading
import time
import urllib.request
from contextlib import AbstractContextManager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import paho.mqtt.client as paho

from support.waiting import free_port, listening, wait_until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")


class Server(AbstractContextManager):
    command, port, process = (), 0, None

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_until(self.ready)
        return self

    def ready(self):
        return listening(self.port)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Mosquitto(Server):
    def __init__(self, folder, settings="allow_anonymous true", program=MOSQUITTO):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        file = folder / f"mosquitto-{self.port}.conf"
        file.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\nmax_queued_messages 100000\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )
        self.command = [program, "-c", file]


class Subscriber(AbstractContextManager):
    """With a `name`, the broker keeps its messages while it is away."""

    def __init__(self, broker, topic="#", name=""):
        self.messages = []  # (topic, payload, when)
        subscribed = threading.Event()
        client = self._client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, not name)
        client.on_connect = lambda *_: client.subscribe(topic, 1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, got: self.messages.append(
            (got.topic, got.payload.decode(errors="replace"), time.monotonic())
        )
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        wait_until(subscribed.is_set)

    def on(self, leaf):
        found = [payload for topic, payload, _ in list(self.messages) if topic.endswith(f"/{leaf}")]
        return [json.loads(each) if each.startswith("{") else each for each in found]

    def states(self):
        return [report["state"] for report in self.on("incident")]

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, 1, retain).wait_for_publish(10)

    def __exit__(self, *_):
        self._client.disconnect()


class Ntfy(Server):
    def __init__(self, program, folder, *options):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        (folder / "ntfy.yml").touch()
        self.command = [program, "serve", "--config", folder / "ntfy.yml", *options]
        self.command += ["--listen-http", self.address, "--cache-file", folder / "ntfy.db"]
        self.command += ["--visitor-request-limit-exempt-hosts", "127.0.0.1"]

    def messages(self, topic, headers=None):
        url = f"http://{self.address}/{topic}/json?poll=1"
        with DIRECT.open(urllib.request.Request(url, headers=headers or {})) as response:
            return [json.loads(line) for line in response]

    def press(self, message, label, change=lambda body: body):
        """Makes the request that a phone makes for a notification's button."""
        (button,) = [action for action in message["actions"] if action["label"] == label]
        assert button["url"].startswith(f"http://{self.address}/") and not button.get("headers")
        DIRECT.open(button["url"], change(button["body"]).encode()).close()


class Receiver(AbstractContextManager):
    """`answer(body)` gives the HTTP status, or None to hang."""

    def __init__(self, answer=lambda body: 204, tls=None):
        self.answer = answer
        self.requests, self.accepted = [], []
        self._closed = threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                length = int(self.headers.get("Content-Length", 0))
                if len(body := self.rfile.read(length)) < length:
                    return
                receiver.requests.append((dict(self.headers), body))
                if (status := receiver.answer(body)) is None:
                    receiver._closed.wait(60)
                    return
                if status < 300 and body:
                    receiver.accepted.append(json.loads(body))
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # senders are killed on purpose
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def states(self):
        return [report["state"] for report in list(self.accepted) if report["state"] != "notice"]

    def notices(self):
        return [report["text"] for report in list(self.accepted) if report["state"] == "notice"]

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


def make_certificate(openssl, folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    arguments += " -addext subjectAltName=IP:127.0.0.1"
    command = [openssl, *arguments.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
