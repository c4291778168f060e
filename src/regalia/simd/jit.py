"""The decorators that compile kernels, and the cache that keeps the compiled code between runs."""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, serialize

from regalia.simd.linking import KernelCompiler, RoutineCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger("regalia.compile")
_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from regalia\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)

# Kernels allocate nothing, so Numba's reference counting, with its atomic operations, is left out.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": RoutineCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is compiled on first use and cached on disk.

    Kernels check no bounds: the caller answers for every index and size.
    """
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """Compile a function that only kernels and other routines call. A plain `numba.njit` that called it would crash."""
    # Without an explicit `forceinline`, Numba would inherit the setting of whichever function first calls this one.
    return cast(Function, numba.njit(forceinline=False, **_INNER_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into each of its callers."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def is_cached(function: Any, *arguments: object) -> bool:
    """Whether a kernel can take arguments of these types without being compiled."""
    key = function._cache._index_key(tuple(map(numba.typeof, arguments)), function.targetctx.codegen())
    try:
        return key in function._cache._cache_file._load_index()
    except Exception:  # A damaged index may raise anything.
        return False


def compile_for(function: Any, *arguments: object) -> None:
    """Put a kernel in the cache for arguments of these types, without running it."""
    function.compile(tuple(map(numba.typeof, arguments)))


def cache_folder() -> Path:
    """Where compiled kernels are kept: `REGALIA_CACHE`, or else the user's cache folder."""
    if chosen := os.environ.get("REGALIA_CACHE"):
        return Path(chosen)
    try:
        return platformdirs.user_cache_path("regalia", appauthor=False, opinion=False)
    except RuntimeError:  # A user with no home, as in some containers. Nothing can be kept, which costs only time.
        return Path(os.devnull)


@functools.cache
def source_hash(module: Path) -> str:
    """A hash of a module and of every Regalia module that it imports, directly or not.

    Numba's own key covers one file, so it would run stale code after an edit to a helper elsewhere.
    """
    texts: dict[Path, str] = {}
    pending = [module]
    while pending:
        path = pending.pop()
        if path not in texts and path.is_file():
            texts[path] = path.read_text("utf-8")
            for dotted, names in _IMPORT.findall(texts[path]):
                base = _PACKAGE.joinpath(*dotted.split("."))
                pending += [base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names))]
    return hashlib.sha256("".join([numba.__version__, *sorted(texts.values())]).encode()).hexdigest()[:16]


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def __init__(self, source: str) -> None:
        self._py_file = source
        self._hash = source_hash(Path(source))

    @classmethod
    def from_function(cls, function: object, source: str) -> "_Locator":
        return cls(source)

    def get_cache_path(self) -> str:
        return str(cache_folder() / self._hash)

    def get_source_stamp(self) -> str:
        return self._hash

    def get_disambiguator(self) -> str:
        return "0"


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Numba would load damaged machine code and crash in it, so each entry carries a checksum."""

    _locator_classes = (_Locator,)

    def reduce(self, compiled: object) -> tuple[bytes, bytes]:
        data = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(data).digest(), data

    def rebuild(self, context: object, payload: tuple[bytes, bytes]) -> object:
        checksum, data = payload
        if hashlib.sha256(data).digest() != checksum:
            raise ValueError("the cached kernel is damaged")
        return super().rebuild(context, pickle.loads(data))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache whose faults cost only time: a damaged entry is compiled again, and saving may fail."""

    _impl_class = _Storage

    def load_overload(self, signature: object, context: object) -> object:
        try:
            # The public method first imports all of Numba's library, which loading has no use for.
            compiled = self._load_overload(signature, context)
        except Exception:
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _log.info("compiling %s", self._py_func.__name__.lstrip("_"))
        return compiled

    def save_overload(self, signature: object, compiled: object) -> None:
        _log.debug("compiled")
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)
