"""Runs a bundle's ONNX or TFLite net on one thread, importing only the runtime that it needs."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fallwatch.models.tables import Tables

Shapes = Mapping[str, tuple[int, ...]]
Arrays = Mapping[str, NDArray[np.float32]]


class Net:
    """Fill `inputs`, call `run`, and read `outputs`: named float32 arrays that stay in place.

    `name` ends in `.onnx` or `.tflite`. Loading runs it once on zeros, so a net that does not fit
    is refused before it is relied on.
    """

    def __init__(self, tables: Tables, name: str, inputs: Shapes, outputs: Shapes) -> None:
        content = tables.net(name)
        load = _load_tflite if name.endswith(".tflite") else _load_onnx
        self.inputs: Arrays = {key: np.zeros(shape, np.float32) for key, shape in inputs.items()}
        try:
            self.run, self.outputs = load(content, self.inputs, list(outputs))
        except ImportError as error:
            tables.refuse(name, f"needs the package {error.name}, which is not installed")
        except Exception as error:  # neither runtime's errors share a narrower base
            tables.refuse(name, f"cannot be run: {' '.join(str(error).split())[:200]}")
        for key, shape in outputs.items():
            result = self.outputs[key]
            if result.shape != tuple(shape) or result.dtype != np.float32:
                found = f"{result.dtype} {result.shape}"
                tables.refuse(name, f"output {key} is {found}, not float32 {tuple(shape)}")
            if not np.isfinite(result).all():
                tables.refuse(name, f"output {key} holds a value that is not finite")


def _load_onnx(
    content: bytes, inputs: Arrays, names: list[str]
) -> tuple[Callable[[], None], Arrays]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(
        content, options, providers=["CPUExecutionProvider"], enable_fallback=0
    )
    outputs = dict(zip(names, map(np.array, session.run(names, inputs)), strict=True))
    # Binding the arrays once saves a quarter of the time of a net this small.
    binding, wrap = session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
    for key, array in inputs.items():
        binding.bind_ortvalue_input(key, wrap(array))
    for key, array in outputs.items():
        binding.bind_ortvalue_output(key, wrap(array))
    return functools.partial(session.run_with_iobinding, binding), outputs


def _load_tflite(
    content: bytes, inputs: Arrays, names: list[str]
) -> tuple[Callable[[], None], Arrays]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    # The default delegate announces itself on stderr.
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(
        model_content=content, num_threads=1, experimental_op_resolver_type=kernels
    )
    interpreter.allocate_tensors()
    taken = _tensor_indices(interpreter.get_input_details())
    given = _tensor_indices(interpreter.get_output_details())
    if inputs.keys() != taken.keys():
        raise ValueError(f"it takes {sorted(taken)}, not {sorted(inputs)}")
    outputs: dict[str, NDArray[np.float32]] = {}

    def run() -> None:
        for key, array in inputs.items():
            interpreter.set_tensor(taken[key], array)
        interpreter.invoke()
        for key, array in outputs.items():
            array[:] = interpreter.get_tensor(given[key])

    run()
    outputs.update({key: interpreter.get_tensor(given[key]) for key in names})
    return run, outputs


def _tensor_indices(details: list[dict[str, Any]]) -> dict[str, int]:
    return {tensor["name"]: tensor["index"] for tensor in details}
