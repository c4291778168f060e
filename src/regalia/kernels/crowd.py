"""Stepping a run of instances, each of which keeps the results of its step before."""

from regalia.kernels import prefetching
from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.scratch import Scratch
from regalia.kernels.state import CURRENT, PREVIOUS, Inputs, InstanceState
from regalia.simd.buffers import nth
from regalia.simd.calls import call_at
from regalia.simd.jit import kernel
from regalia.simd.vectors import copy_rows


@kernel
def step_crowd(
    step: int,
    rig: CompiledRig,
    instances: InstanceState,
    inputs: Inputs,
    scratch: Scratch,
    first: int,
    end: int,
    seconds: float,
) -> None:
    """Step the instances from `first` up to `end`. `step` is that kernel's address."""
    for index in range(first, end):
        instance = nth(instances, index)
        if instance.clock.is_skipped:
            continue
        if instance.clock.has_advanced:
            copy_rows(instance.matrices[CURRENT], instance.matrices[PREVIOUS])
            copy_rows(instance.morph_weights[CURRENT], instance.morph_weights[PREVIOUS])
            for entry in range(16):
                instance.origin[PREVIOUS, entry] = instance.origin[CURRENT, entry]
        prefetching.begin(instance, scratch, index + 1 < end)
        call_at(step, (rig, instance, inputs, scratch, seconds))
