"""Turns IR into machine code in this process. Nothing else imports llvmlite."""

import hashlib
import itertools
import os
import secrets
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

_LINKS_PER_ENGINE = 100
"""An engine keeps some memory for each module that it has ever linked."""
_DIGEST_BYTES = 32


class Tier(IntEnum):
    """How much time to spend on compiling. The values are LLVM's levels."""

    QUICK = 0
    TUNED = 1
    BEST = 2


@dataclass(frozen=True, slots=True)
class Library:
    """Linked code, which stays in memory as long as this does."""

    addresses: Mapping[str, int]
    owners: object


def compile_ir(text: str, tier: Tier) -> bytes:
    """An object file. Code of the best tier is the same in every run, so it is kept on disk."""
    if tier is not Tier.BEST or (folder := _cache_folder()) is None:
        return _compile(text, tier)
    file = folder / hashlib.sha256(f"{_host()}\n{text}".encode()).hexdigest()
    with suppress(OSError):
        stored = file.read_bytes()
        if hashlib.sha256(image := stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return image
    image = _compile(text, tier)
    with suppress(OSError):
        draft = file.with_suffix(f".{secrets.token_hex(8)}")
        draft.write_bytes(hashlib.sha256(image).digest() + image)
        draft.replace(file)
    return image


def link(image: bytes, imports: Mapping[str, int], exports: Sequence[str]) -> Library:
    builder = _llvm().JITLibraryBuilder().add_object_img(image).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    with _lock:
        number = next(_links)
        if number % _LINKS_PER_ENGINE == 0:
            # The other linker maps code and constants apart, and aborts if that is by over 2 GB.
            _engines[:] = [_llvm().create_lljit_compiler(use_jit_link=True)]
        tracker = builder.link(_engines[0], f"library{number}")
        return Library({name: tracker[name] for name in exports}, _Owners(tracker, _engines[0]))


class _Owners:
    def __init__(self, tracker: Any, engine: object) -> None:
        self._tracker = tracker
        self._engine = engine
        self._is_exiting = sys.is_finalizing

    def __del__(self) -> None:
        if not self._is_exiting():
            self._tracker.close()  # Before its engine goes.


_lock = threading.Lock()
_links = itertools.count()
_engines: list[object] = []


def _compile(text: str, tier: Tier) -> bytes:
    llvm, machine = _llvm(), _machine(tier)
    with _lock, llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()  # LLVM would end the process on a fault in the IR.
        if tier is not Tier.QUICK:
            with llvm.create_pipeline_tuning_options(speed_level=int(tier)) as options:
                _optimize(module, options, tier)
        return machine.emit_object(module)


def _optimize(module: Any, options: Any, tier: Tier) -> None:
    llvm = _llvm()
    with llvm.create_pass_builder(_machine(tier), options) as builder:
        if tier is Tier.BEST:
            with builder.getModulePassManager() as passes:
                passes.run(module, builder)
            return
        for function in module.functions:
            if not function.is_declaration:
                _tuning_passes().run(function, builder)


@cache
def _tuning_passes() -> Any:
    """One for all modules, as llvmlite never frees a pass manager."""
    passes = _llvm().create_new_function_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    return passes


@cache
def _llvm() -> Any:
    """It is loaded on first use, so that the server starts without it."""
    from llvmlite import binding  # pyright: ignore[reportMissingTypeStubs]

    llvm: Any = binding
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@cache
def _host() -> tuple[str, str, object]:
    llvm = _llvm()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), llvm.llvm_version_info


@cache
def _machine(tier: Tier) -> Any:
    cpu, features, _ = _host()
    return (
        _llvm()
        .Target.from_default_triple()
        .create_target_machine(cpu, features, int(tier), reloc="pic", codemodel="small")
    )


@cache
def _cache_folder() -> Path | None:
    """None unless only this user can write to it, for what it holds is run."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "howdah-code"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.geteuid() and not status.st_mode & 0o077:
            return folder
    return None
