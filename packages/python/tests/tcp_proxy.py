import socket
import threading
from contextlib import suppress


class TcpProxy:
    """Stands for one router of several, on loopback. Use it in a `with`."""

    def __init__(self, target):
        host, port = target.split(":")
        self._target = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.url = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.down = False
        """While it is, connections are closed as they come."""
        self.drops_answers = False
        """While it does, the router hears its clients, and they hear nothing."""
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._sockets:
            with suppress(OSError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def kill(self):
        self.down = True
        self.cut()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.kill()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    client.close()
                    continue
                router = socket.create_connection(self._target)
                self._sockets += [client, router]
                threading.Thread(target=self._pass, args=(client, router, False), daemon=True).start()
                threading.Thread(target=self._pass, args=(router, client, True), daemon=True).start()

    def _pass(self, source, sink, answers):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if not (answers and self.drops_answers):
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()
