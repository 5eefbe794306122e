"""Takes one program from torch modules to a file, announcing each step."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge
from executorch.exir.passes import MemoryPlanningPass

from bench import ExportStep, Program
from bench_executorch.contents import read_contents
from bench_executorch.export.methods import Method


def lower(
    methods: Mapping[str, Method], stage: str, path: Path, step: Callable[[str], ExportStep]
) -> Iterator[ExportStep | Program]:
    # Asking whether oneDNN suits a length would silently cut that length's range.
    with torch.backends.mkldnn.flags(enabled=False):
        yield from _lower(methods, stage, path, step)


def _lower(
    methods: Mapping[str, Method], stage: str, path: Path, step: Callable[[str], ExportStep]
) -> Iterator[ExportStep | Program]:
    yield step("trace")
    traced = {
        name: torch.export.export(
            m.module, m.example, dynamic_shapes=m.dynamic_shapes, strict=False
        )
        for name, m in methods.items()
    }
    yield step("edge")
    # `to_edge_transform_and_lower` does this step and the next, but could not time them apart.
    config = EdgeCompileConfig(preserve_ops=[torch.ops.aten.linear.default], _skip_dim_order=True)
    edge = to_edge(traced, compile_config=config)
    yield step("partition")
    lowered = edge.to_backend(XnnpackPartitioner())
    shares = [get_delegation_info(lowered.exported_program(name).graph_module) for name in methods]
    yield step("serialise")
    # Inputs are read where the caller has them, and take no planned memory.
    planning = MemoryPlanningPass(alloc_graph_input=False)
    finished = lowered.to_executorch(ExecutorchBackendConfig(memory_planning_pass=planning))
    for plan in finished.executorch_program.execution_plan:
        planned = [list(plan.values[index].val.sizes) for index in plan.inputs]
        if planned != (wanted := methods[plan.name].largest_shapes()):
            raise ValueError(f"the inputs were narrowed from {wanted} to {planned}")
    with path.open("wb") as file:
        finished.write_to_file(file)
    delegated = sum(share.num_delegated_nodes for share in shares)
    nodes = delegated + sum(share.num_non_delegated_nodes for share in shares)
    yield Program(stage, path.name, nodes, delegated, read_contents(path).planned_bytes)
