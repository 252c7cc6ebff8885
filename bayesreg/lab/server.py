"""Serves the lab to this machine alone. The notebook runs as an app: a visitor can move controls, but not run code."""

import gc
import socket
import webbrowser
from collections.abc import Callable
from pathlib import Path

import marimo
import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bayesreg.common.errors import InputError
from bayesreg.lab import board, panels, settings  # noqa: F401  # the board is loaded now, and not on the first visit
from bayesreg.lab.computing import compute
from bayesreg.lab.points import sample

LOOPBACK = "127.0.0.1"
# The browser itself then refuses any request to another host.
CONTENT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def own_page_only(app: ASGIApp, port: int) -> ASGIApp:
    """Loopback keeps other machines out. This keeps out other sites that are open in the user's browser."""
    hosts = [f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")]
    origins = [None, *(f"http://{host}" for host in hosts)]

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = CONTENT_POLICY
            await send(message)

        headers = Headers(scope=scope)
        if headers.get("host") in hosts and headers.get("origin") in origins:
            await app(scope, receive, send_with_policy)
        else:
            await PlainTextResponse(f"The lab answers only at http://{hosts[0]}", 403)(scope, receive, send)

    return guarded


def listen(port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError):
        raise InputError(f"Port {port} is taken or not allowed: choose another, or leave --port out.") from None


def warm_up() -> None:
    """Load or compile every engine now, so that no control has to wait for one."""
    points = sample(settings.World(), seed=0)
    for prior in settings.PRIORS:
        for basis in settings.BASES:
            for lam in (1.0, None):
                panels.board(compute(points, settings.Recipe(basis, prior=prior, lam=lam)))
    gc.freeze()  # searching all that was imported for garbage would stall an answer now and then


def serve(port: int, open_browser: bool, say: Callable[[str], None]) -> None:
    """Run the lab until it is interrupted."""
    with listen(port) as listener:
        port = listener.getsockname()[1]
        say("Starting the lab. The first time, its samplers have to be compiled.")
        warm_up()
        notebook = str(Path(__file__).with_name("app.py"))
        app = marimo.create_asgi_app(quiet=True, include_code=False).with_app(path="", root=notebook).build()
        config = uvicorn.Config(
            own_page_only(app, port), lifespan="off", log_level="error", timeout_graceful_shutdown=1
        )
        address = f"http://{LOOPBACK}:{port}"
        say(f"The lab is at {address} (Ctrl-C stops it).")
        if open_browser:
            webbrowser.open(address)
        uvicorn.Server(config).run([listener])
