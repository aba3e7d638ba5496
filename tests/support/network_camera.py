"""A camera on loopback that sends JPEGs over HTTP, as small network cameras do."""

import contextlib
import itertools
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2


class NetworkCamera(contextlib.AbstractContextManager):
    """Sends `pictures` round and round. The stream has no time stamps and states no rate."""

    def __init__(self, pictures, rate=10):
        jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in pictures]

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                began = time.monotonic()
                with contextlib.suppress(OSError):
                    for count, jpeg in enumerate(itertools.cycle(jpegs)):
                        time.sleep(max(began + count / rate - time.monotonic(), 0))
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                        self.wfile.write(f"{head}\r\n\r\n".encode() + jpeg + b"\r\n")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/stream"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
