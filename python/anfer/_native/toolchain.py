"""Turns the text of an LLVM module into machine code in this process, through llvmlite."""

from __future__ import annotations

import enum
import threading
from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm

from anfer import _core

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
for _name, _address in _core.runtime_addresses().items():
    llvm.add_symbol(f"anfer.{_name}", _address)

_TARGET = llvm.Target.from_triple(llvm.get_process_triple())
_FEATURES = llvm.get_host_cpu_features()
VECTOR_BYTES = 64 if _FEATURES.get("avx512bw") else 32 if _FEATURES.get("avx2") else 16
# Whether loading and storing some of a vector's lanes is cheap.
HAS_MASKS = VECTOR_BYTES == 64
HAS_FMA = bool(_FEATURES.get("fma")) or _TARGET.name in ("aarch64", "arm64")

_SHORT_LINES = 1000
# LLVM's one context and the target machines serve one thread at a time.
_LOCK = threading.RLock()


class Effort(enum.Enum):
    """Straight code is translated as it stands, and kernels are written as they should run."""

    STRAIGHT = enum.auto()
    KERNEL = enum.auto()
    LOOPS = enum.auto()


def _machine(level: int) -> Any:
    # LLVM's quick register allocator cannot copy the masks of AVX-512, so it gets no extensions.
    cpu, features = (llvm.get_host_cpu_name(), _FEATURES.flatten()) if level else ("", "")
    return _TARGET.create_target_machine(cpu, features, level, "static", "jitdefault", jit=True)


_MACHINES = {level: _machine(level) for level in (0, 1)}


def _optimize(module: Any, is_short: bool) -> None:
    """LLVM's usual passes gain most on scalar loops, which are short, and take long on others."""
    tuning = llvm.create_pipeline_tuning_options(2)
    tuning.loop_vectorization = tuning.loop_unrolling = tuning.slp_vectorization = False
    builder = llvm.create_pass_builder(_MACHINES[1], tuning)
    if is_short:
        builder.getModulePassManager().run(module, builder)
        return
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_instruction_combine_pass()
    passes.add_loop_rotate_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, builder)


def compiled(text: str, effort: Effort, names: Iterable[str]) -> tuple[Any, list[int]]:
    """Give what owns the machine code, and the addresses of the functions with these names."""
    with _LOCK:
        machine = _MACHINES[effort is not Effort.STRAIGHT]
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        # A fault in the text is then an exception, where LLVM's back end would end the process.
        module.verify()
        if effort is Effort.LOOPS:
            _optimize(
                module, text.count("\n") <= _SHORT_LINES or "call void @anfer.loop" not in text
            )
        image = llvm.ObjectFileRef.from_data(machine.emit_object(module))
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(0))
        engine.add_object_file(image)
        engine.finalize_object()
        return engine, list(map(engine.get_function_address, names))
