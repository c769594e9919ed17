"""Make Ctrl-C work with drivers that block Python until a statement ends."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class InterruptListener:
    """Cancels the running statement, from another thread, when Ctrl-C is pressed.

    Python cannot run a signal handler while the driver blocks, but it does write the signal's number to the wakeup
    file descriptor at once. A thread listens there. KeyboardInterrupt is raised as usual when the driver returns.
    """

    def __init__(self) -> None:
        self._cancel: Callable[[], object] | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Run the listening thread. Wrap a whole session in this, since starting a thread costs as much as a query."""
        if threading.current_thread() is not threading.main_thread():
            yield  # Only the main thread is ever interrupted.
            return

        def listen() -> None:
            while signals := reader.recv(64):
                if signal.SIGINT in signals and (cancel := self._cancel):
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

    @contextmanager
    def on_interrupt(self, cancel: Callable[[], object]) -> Iterator[None]:
        """Call `cancel` if Ctrl-C is pressed inside this block, which runs one statement."""
        # The thread may get to a Ctrl-C late, so the statements that clean up after one cannot be cancelled.
        self._cancel = None if isinstance(sys.exception(), KeyboardInterrupt) else cancel
        try:
            yield
        finally:
            self._cancel = None
