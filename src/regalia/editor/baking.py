"""A bake that runs beside the editing, for the page to download."""

import threading
from typing import Any

from regalia.errors import RegaliaError, muted
from regalia.formats.gltf import encode_glb
from regalia.pipeline.bake import bake
from regalia.runtime.character import Character


class Baking:
    def __init__(self, character: Character, clips: list[str] | None) -> None:
        self.result: bytes | None = None
        self.status: dict[str, Any] = {"done": 0, "total": 1, "isReady": False, "error": None}
        threading.Thread(target=self._run, args=(character, clips), daemon=True).start()

    def _run(self, character: Character, clips: list[str] | None) -> None:
        try:
            with muted():
                baked = bake(character, clips=clips, progress=lambda done, total: self._tell(done=done, total=total))
            self.result = encode_glb(baked)
            self._tell(done=self.status["total"], isReady=True)
        except (RegaliaError, MemoryError) as error:
            self._tell(error=str(error) or "there is not enough memory. Bake one clip at a time.")
        except Exception as error:  # The page would otherwise wait for ever.
            self._tell(error=f"the bake failed: {error!r}.")
            raise

    def _tell(self, **news: object) -> None:
        self.status = self.status | news
