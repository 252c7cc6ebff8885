"""Ctrl-C and requests to terminate, as one exception that unwinds the command and lets it tidy up."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = [known for known in signal.Signals if known.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Terminated(KeyboardInterrupt):
    """Another program asked this one to stop. Libraries let it pass, as they do Ctrl-C."""


def _exception_for(number: int) -> KeyboardInterrupt:
    return KeyboardInterrupt() if number == signal.SIGINT else Terminated()


@contextmanager
def stoppable() -> Iterator[None]:
    """Inside the block, a signal to stop raises KeyboardInterrupt or `Terminated`, whatever code it lands in."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        raise _exception_for(number)

    def stop_again(lost: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised in a finalizer, or in a callback from the compiler."""
        if received and isinstance(lost.exc_value, KeyboardInterrupt):
            threading.Timer(0.05, signal.raise_signal, [received[0]]).start()
        else:
            usual_hook(lost)

    # A signal that is ignored, as under nohup, stays so.
    heeded = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    usual_handlers = {number: signal.signal(number, stop) for number in heeded}
    usual_hook = sys.unraisablehook
    sys.unraisablehook = stop_again
    try:
        yield
    except Exception as error:
        if received:  # an import or a compiler has wrapped the interruption in an error of its own
            raise _exception_for(received[0]) from error
        raise
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in usual_handlers.items():
            signal.signal(number, handler)
