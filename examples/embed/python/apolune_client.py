"""A client for `apolune serve`, on the standard library alone. Use it from one thread at a time."""

from __future__ import annotations

import json
import subprocess
from typing import Any, Mapping, TypedDict, Union, cast

Settings = Mapping[str, Union[float, str]]


class _Run(TypedDict):
    id: str
    state: str
    settings: dict[str, Any]
    results: dict[str, float]


class Run(_Run, total=False):
    note: str
    score: float
    hurried: bool


class Prediction(TypedDict):
    mean: float
    sd: float
    lower: float
    upper: float


class ApoluneError(Exception):
    """A call failed. docs/embedding.md lists the codes."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Campaign:
    """The campaign that a Lua script returns, in a process of its own."""

    def __init__(self, script: str, *arguments: str, program: str = "apolune") -> None:
        command = [program, "serve", script, "--", *arguments]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._sent = 0
        self._open: set[int] = set()
        self._responses: dict[int, dict[str, Any]] = {}

    def __enter__(self) -> Campaign:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels what is open, and waits for the server to end."""
        for request in self._open.copy() if self._server.poll() is None else ():
            self.begin("cancel", id=request)
        self._server.communicate()

    def begin(self, method: str, **parameters: Any) -> int:
        """Sends a request without waiting, and returns its number for `finish` or `cancel`."""
        assert self._server.stdin
        self._sent += 1
        request = {"jsonrpc": "2.0", "id": self._sent, "method": method, "params": parameters}
        self._server.stdin.write(json.dumps(request, allow_nan=False).encode() + b"\n")
        self._server.stdin.flush()
        self._open.add(self._sent)
        return self._sent

    def finish(self, request: int) -> Any:
        """Waits for the answer to a request."""
        assert self._server.stdout
        while request in self._open:
            line = self._server.stdout.readline()
            if not line:
                self._open.clear()
                raise ConnectionError(f"apolune serve ended with status {self._server.wait()}")
            response = json.loads(line)
            if response["id"] is None:  # it could not read one of the requests
                raise ApoluneError(**response["error"])
            self._open.remove(response["id"])
            self._responses[response["id"]] = response
        response = self._responses.pop(request)
        if "error" in response:
            raise ApoluneError(**response["error"])
        return response["result"]

    def call(self, method: str, **parameters: Any) -> Any:
        return self.finish(self.begin(method, **parameters))

    def cancel(self, request: int) -> bool:
        return bool(self.call("cancel", id=request))

    def ask(self, n: int | None = None, *, deadline: float | None = None, key: str | None = None) -> list[Run]:
        return cast("list[Run]", self.call("ask", n=n, deadline=deadline, key=key))

    def tell(self, run: Run, results: float | Mapping[str, float], *, actual: Settings | None = None) -> Run:
        return cast(Run, self.call("tell", id=run["id"], results=results, actual=actual))

    def fail(self, run: Run, reason: str, *, lost: bool = False) -> Run:
        return cast(Run, self.call("fail", id=run["id"], reason=reason, kind="lost" if lost else "impossible"))

    def runs(self) -> list[Run]:
        return cast("list[Run]", self.call("runs"))

    def best(self) -> Run | None:
        return cast("Run | None", self.call("best"))

    def predict(self, settings: Settings) -> dict[str, Prediction]:
        return cast("dict[str, Prediction]", self.call("predict", settings=settings))
