"""A kernel as a WebAssembly module, from the same LLVM IR that is compiled for this machine.

LLVM's object file for one module needs no linker. It imports its memory, its stack pointer and a few of libm's
functions, and its constants lie at the start of that memory.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, cast

import llvmlite.binding as llvm
from numba import types

from regalia.simd.buffers import Buffer
from regalia.simd.linking import linked

_TRIPLE = "wasm32-unknown-unknown"
#: Every major browser has had these since 2023, and Node since 16.
_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext,+mutable-globals"
_HEADER, _CUSTOM = 8, 0


def compiled(function: Callable[..., None], *parameters: type[Buffer] | type[float]) -> bytes:
    """A module that exports a routine under its own name. A buffer is passed as its address.

    It may call no kernel, since optimised IR has this machine's pointer size folded into it.
    """
    signature = tuple(each._numba_type_ if issubclass(each, Buffer) else types.float64 for each in parameters)
    dispatcher = cast(Any, function)
    dispatcher.compile(signature)
    result = dispatcher.overloads[signature]
    inner, whole = result.fndesc.llvm_func_name, linked(result.library)
    arguments = ", ".join(f"{'double' if each is float else 'ptr'} %a{n}" for n, each in enumerate(parameters))
    # Numba's functions first take two pointers, for a result and for an exception. A kernel has neither.
    entry = f"""
        define void @entry({arguments}) "wasm-export-name"="{function.__name__}" {{
            %result = alloca ptr
            %exception = alloca ptr
            call i32 @"{inner}"(ptr %result, ptr %exception, {arguments})
            ret void
        }}"""

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(features=_FEATURES, opt=3, codemodel="default")
    text = re.sub(r"^target (triple|datalayout) = .*$", "", str(whole), flags=re.MULTILINE)
    module = llvm.parse_assembly(text + entry)
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != "entry":
            value.linkage = llvm.Linkage.internal
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    # A load can hold a constant offset only if that is known not to wrap. None of a kernel's does.
    text = re.sub(
        r"getelementptr (?:inbounds )?(?:nuw )?(?=i8, ptr %[^,]+, i32 \d)", "getelementptr inbounds nuw ", str(module)
    )
    code: bytes = machine.emit_object(llvm.parse_assembly(text))
    return code[:_HEADER] + b"".join(section for section in _sections(code) if section[0] != _CUSTOM)


def with_note(module: bytes, name: str, text: str) -> bytes:
    """With a custom section, which `WebAssembly.Module.customSections` reads."""
    content = _encoded(len(name.encode())) + name.encode() + text.encode()
    return module + bytes([_CUSTOM]) + _encoded(len(content)) + content


def _sections(module: bytes) -> Iterator[bytes]:
    """Each is its kind, its size in LEB128, and its content. The custom ones of an object file are for a linker."""
    start = _HEADER
    while start < len(module):
        digits = 1 + next(n for n in range(5) if module[start + 1 + n] < 0x80)
        size = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(module[start + 1 : start + 1 + digits]))
        yield module[start : (start := start + 1 + digits + size)]


def _encoded(number: int) -> bytes:
    """In LEB128, padded to five bytes."""
    return bytes(number >> 7 * n & 0x7F | 0x80 * (n < 4) for n in range(5))
