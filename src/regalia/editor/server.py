"""The editor's routes, on 127.0.0.1."""

import contextlib
import dataclasses
import json
import mimetypes
import secrets
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from regalia import threejs
from regalia.checking.diagnostics import worst_first
from regalia.definition.schema import definition_schema
from regalia.editor import browsing
from regalia.editor.downloads import Download, formats
from regalia.editor.guard import Guard
from regalia.editor.jobs import Slot
from regalia.editor.saving import Conflict, Lossy
from regalia.editor.scene import Scene
from regalia.editor.session import Session
from regalia.editor.stage import Stage
from regalia.errors import RegaliaError, muted
from regalia.offline.progress import Progress
from regalia.pipeline.check import check

#: How often the files are looked at, in seconds.
_WATCH = 0.4
_PAGE = Path(__file__).parent / "page"
_STATUSES = {Conflict: 409, Lossy: 412, browsing.Forbidden: 403}


def _parsed(text: str | bytes) -> dict[str, Any]:
    def refuse(word: str) -> None:
        raise ValueError(word)

    if not isinstance(values := json.loads(text or "{}", parse_constant=refuse), dict):
        raise ValueError(values)
    return values


def _route(path: str, answer: Callable[[dict[str, Any]], Any], method: str = "GET") -> Route:
    """`answer` takes the query or the body, and gives bytes or plain values. It runs off the event loop."""

    async def respond(request: Request) -> Response:
        try:
            given = _parsed(await request.body()) if method == "POST" else dict(request.query_params)
            result, status = await run_in_threadpool(answer, given), 200
        except RegaliaError as error:
            result, status = {"error": str(error)}, _STATUSES.get(type(error), 400)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            result, status = {"error": f"that does not fit the document, which is unchanged ({error!r:.120})."}, 400
        if isinstance(result, bytes):
            return Response(result, media_type="model/gltf-binary")
        return Response(json.dumps(result), status, media_type="application/json")

    return Route(path, respond, methods=[method])


class Server:
    """Listens from the moment that it is made. Port 0 is any that is free."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise RegaliaError(f"the port {port} cannot be used: {error}. Choose another, or 0 for any.") from None
        token, port = secrets.token_urlsafe(18), self._socket.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}/{token}/"
        self._session, self._looked = session, 0.0
        self._baking, self._checking = Slot[bytes]("nothing has been baked."), Slot[Any]("nothing has been checked.")
        mimetypes.add_type("text/javascript", ".js")  # Windows may have been told otherwise.
        self.routes = [
            Route("/", self._page),
            _route("/api/schema", lambda _: definition_schema()),
            _route("/api/state", lambda _: session.state()),
            _route("/api/findings", lambda _: session.scene.findings),
            _route("/api/meshes", self._meshes),
            _route("/api/files", lambda query: browsing.listing(session, query.get("folder", ""))),
            _route("/api/do", session.do, "POST"),
            _route("/api/paint", lambda query: session.paint(int(query.get("id", 0)))),
            _route("/api/formats", lambda _: formats()),
            _route("/api/bake", self._bake, "POST"),
            _route("/api/baking", lambda _: self._baking.job.status),
            _route("/api/baked", lambda _: self._baking.job.result),
            _route("/api/check", self._check, "POST"),
            _route("/api/checking", lambda _: self._checking.job.status),
            _route("/api/checked", lambda _: self._checking.job.result),
            _route("/api/cancel", self._cancel, "POST"),
            WebSocketRoute("/api/poses", self._poses),
            Mount("/three", StaticFiles(directory=threejs.FOLDER, check_dir=False)),
            Mount("/", StaticFiles(directory=_PAGE)),
        ]
        app = Guard(Starlette(routes=[Mount(f"/{token}", routes=self.routes)]), port, token)
        settings = uvicorn.Config(
            app,
            lifespan="off",
            log_config=None,
            access_log=False,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(settings)

    def run(self, ready: Callable[[], object] | None = None) -> None:
        """Serve until Ctrl-C, or `stop`."""
        if ready:
            threading.Thread(target=ready, daemon=True).start()
        with self._socket, contextlib.suppress(KeyboardInterrupt):
            self._server.run([self._socket])
        self._baking.cancel()
        self._checking.cancel()

    def stop(self) -> None:
        self._server.should_exit = True

    def _page(self, request: Request) -> Response:
        nonce, scripts = secrets.token_urlsafe(12), "" if threejs.has_three() else threejs.CDN
        text = (_PAGE / "index.html").read_text("utf-8")
        text = text.replace(
            "<!-- import map -->",
            f'<script type="importmap" nonce="{nonce}">{json.dumps(threejs.import_map())}</script>',
        )
        policy = (
            f"default-src 'self'; script-src 'self' 'nonce-{nonce}' {scripts}; img-src 'self' blob: data:; "
            f"connect-src 'self' blob: ws://{request.headers['host']}; frame-ancestors 'none'; base-uri 'none'"
        )
        return HTMLResponse(text, headers={"content-security-policy": policy})

    def _meshes(self, query: dict[str, Any]) -> bytes:
        if str((scene := self._session.scene).look) != query.get("look"):
            raise Conflict("the character has changed since.")
        return scene.meshes()

    def _sound_scene(self, doing: str) -> Scene:
        if problem := self._session.problem:
            raise RegaliaError(f"mend this before {doing}: {problem['message']}")
        return self._session.scene

    def _bake(self, given: dict[str, Any]) -> dict[str, Any]:
        download = Download(self._sound_scene("baking").character, self._session.file.path, given)
        return self._baking.start(download.made) | {"name": download.name}

    def _check(self, _: dict[str, Any]) -> dict[str, Any]:
        scene = self._sound_scene("checking")

        def checked(progress: Progress) -> dict[str, Any]:
            findings = worst_first(check(scene.character, progress=progress).findings)
            return {"scene": scene.number, "findings": list(map(dataclasses.asdict, findings))}

        return self._checking.start(checked)

    def _cancel(self, given: dict[str, Any]) -> None:
        {"bake": self._baking, "check": self._checking}[given["job"]].cancel()

    async def _poses(self, connection: WebSocket) -> None:
        """Answers each wish with one frame, so a slow page is never flooded."""
        await connection.accept()
        stage = Stage()
        with contextlib.closing(stage), contextlib.suppress(WebSocketDisconnect):
            while True:
                try:
                    await connection.send_bytes(
                        await run_in_threadpool(self._frame, stage, await connection.receive_text())
                    )
                except (RegaliaError, ValueError, MemoryError) as error:
                    await connection.send_text(str(error))

    def _frame(self, stage: Stage, wish: str) -> bytes:
        if time.monotonic() > self._looked + _WATCH:
            self._looked = time.monotonic()
            self._session.look_at_disk()
        with muted():
            return stage.frame(self._session.scene, _parsed(wish), {"version": self._session.version})
