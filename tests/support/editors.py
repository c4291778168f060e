"""An editor to test, spoken to as its page would."""

import contextlib
import json
import shutil
import struct
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from regalia.editor import Server, Session

from rigs import EXAMPLE


def example(folder="assets"):
    shutil.copytree(EXAMPLE, folder)
    return Path(folder, "knight.toml")


def unpacked(data):
    assert isinstance(data, bytes), data
    (size,) = struct.unpack_from("<I", data)
    header, numbers = json.loads(data[4 : 4 + size]), np.frombuffer(data, "<f4", offset=4 + size)
    ends = np.cumsum(list(header["arrays"].values()))
    return header | {"arrays": dict(zip(header["arrays"], np.split(numbers, ends[:-1]), strict=True))}


class Editor(contextlib.ExitStack):
    def __init__(self, source, **options):
        super().__init__()
        self.session = Session(Path(source), **options)
        self.server = server = Server(self.session)
        self.address, self._socket = server.address, None
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        self.callback(thread.join, 10)
        self.callback(server.stop)

    def request(self, path, body=None, **headers):
        """The status, and the answer."""
        data = None if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(path if "://" in path else self.address + path, data, headers)
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, json.load(response) if is_json else response.read()

    def do(self, what, **more):
        status, answer = self.request("api/do", {"do": what, **more})
        assert status == 200, answer
        return answer["state"]

    def index(self, name):
        return [each["name"] for each in self.state["document"]["attachment"]].index(name)

    def attachment(self, name):
        return self.state["document"]["attachment"][self.index(name)]

    def set(self, name, *keys_and_value, **more):
        *keys, value = keys_and_value
        return self.do("set", keys=["attachment", self.index(name), *keys], value=value, **more)

    def save(self, name="", overwrite=False):
        return self.request("api/do", {"do": "save", "name": name, "overwrite": overwrite})

    @property
    def state(self):
        return self.request("api/state")[1]

    def connect(self, address=None, **options):
        return connect(
            (address or self.address).replace("http", "ws") + "api/poses", proxy=None, max_size=None, **options
        )

    def frame(self, **wish):
        self._socket = self._socket or self.enter_context(self.connect())
        self._socket.send(json.dumps(wish))
        return unpacked(self._socket.recv())

    def finished(self, job, asking, fetching, **body):
        """The result of a job, by its three routes."""
        status = self.request(f"api/{job}", body)[1]
        while not status["error"] and not status["isReady"]:
            time.sleep(0.02)
            status = self.request(f"api/{asking}")[1]
        assert not status["error"], status["error"]
        return self.request(f"api/{fetching}")[1]

    def worlds(self, **wish):
        """(nodes, 4, 4), in the world."""
        frame = self.frame(**wish)
        worlds = frame["arrays"]["nodes"].reshape(-1, 4, 4).astype(float)
        worlds[:, :3, 3] += np.add(frame["origin"], frame["travelled"])
        return worlds
