"""A loopback TCP proxy in front of the S3 server, which can be down, slow or throttling."""

import contextlib
import socket
import socketserver
import threading
import time

SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"
THROTTLED = b"HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (
    len(SLOW_DOWN),
    SLOW_DOWN,
)


class FlakyProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target_port = target_port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.mode = "well"  # or "down", "slow", "throttling"
        self.disturbed = 0  # requests that met a fault
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.target_port)) as target,
        ):
            threading.Thread(target=self._answer, args=(target,), daemon=True).start()
            while (data := self.request.recv(1 << 16)) and self._lets_through():
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def _lets_through(self):
        mode = self.server.mode
        self.server.disturbed += mode != "well"
        if mode == "slow":
            time.sleep(3)
        if mode == "throttling":
            self.request.sendall(THROTTLED)
        return mode in ("well", "slow")

    def _answer(self, target):
        with contextlib.suppress(OSError):
            while data := target.recv(1 << 16):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)
