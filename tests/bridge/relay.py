"""A loopback relay that can swallow all traffic, as a cut cable does."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, port):
        self.is_cut = False
        self._port, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._links = []

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                self._links += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=pair, daemon=True).start()

    def _pump(self, source, sink):
        """Once it has lost bytes it passes nothing more, not even the end of the connection."""
        broken = False
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not (broken := broken or self.is_cut):
                    sink.sendall(data)
            if not (broken or self.is_cut):
                sink.shutdown(socket.SHUT_WR)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for link in (self._listener, *self._links):
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
            link.close()
