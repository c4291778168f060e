"""The character editor. Python holds the document and simulates; the page in `page/` shows both."""

from regalia.editor.server import Server
from regalia.editor.session import Session
from regalia.threejs import has_three

__all__ = ["Server", "Session", "has_three"]
