"""Make Ctrl-C work with drivers that block Python until a statement ends."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def on_interrupt(cancel: Callable[[], object]) -> Iterator[None]:
    """Call `cancel` from another thread if Ctrl-C is pressed inside this block.

    Python cannot run a signal handler while the driver blocks, but it does write the signal's number to the wakeup
    file descriptor at once. A thread listens there. KeyboardInterrupt is raised as usual when the driver returns.

    Wrap one statement at a time, so that a late `cancel` cannot hit the statements that clean up.
    """
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread is ever interrupted.
        return

    def listen() -> None:
        while signals := reader.recv(64):
            if signal.SIGINT in signals:
                cancel()
            if previous_fd != -1:
                with suppress(OSError):
                    os.write(previous_fd, signals)  # Forward them to the earlier listener, such as asyncio.

    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        listener = threading.Thread(target=listen, daemon=True)
        previous_fd = signal.set_wakeup_fd(writer.fileno())
        try:
            listener.start()
            yield
        finally:
            signal.set_wakeup_fd(previous_fd)
            writer.shutdown(socket.SHUT_WR)
            listener.join()
