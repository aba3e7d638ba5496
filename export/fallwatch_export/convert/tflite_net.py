"""Writes a streaming net as TFLite, straight into LiteRT's schema: TensorFlow is not needed."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

from fallwatch_export.convert.streaming_net import Convolution, Value, lay_out

SCHEMA_VERSION = 3
_TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "int32": schema.TensorType.INT32,
    "int8": schema.TensorType.INT8,
}
_OPERATORS = schema.BuiltinOperator


def to_tflite(convolutions: Sequence[Convolution], count: int) -> bytes:
    """The convolutions must be quantised."""
    graph = _Graph()
    lay_out(graph, convolutions, count)
    model = schema.ModelT(
        version=SCHEMA_VERSION,
        operatorCodes=[
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)
            for code in graph.codes
        ],
        subgraphs=[schema.SubGraphT(graph.tensors, graph.inputs, graph.outputs, graph.operators)],
        buffers=graph.buffers,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class _Graph:
    def __init__(self) -> None:
        self.tensors: list[schema.TensorT] = []
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self.operators: list[schema.OperatorT] = []
        self.buffers = [schema.BufferT()]
        self.codes: list[int] = []
        self._indices: dict[str, int] = {}

    def take(self, out: Value) -> None:
        self.inputs.append(self._float(out))

    def give(self, value: Value) -> None:
        self.outputs.append(self._float(value))

    def join(self, out: Value, first: Value, second: Value) -> None:
        inputs = [self._float(first), self._float(second)]
        options = schema.ConcatenationOptionsT(axis=0)
        self._operator(_OPERATORS.CONCATENATION, self._float(out), inputs, options)

    def gather(self, out: Value, source: Value, rows: NDArray[np.int32]) -> None:
        inputs = [self._float(source), self._constant(rows)]
        self._operator(_OPERATORS.GATHER, self._float(out), inputs, schema.GatherOptionsT())

    def reshape(self, out: Value, source: Value) -> None:
        inputs = [self._float(source), self._constant(np.array(out.shape, np.int32))]
        self._operator(_OPERATORS.RESHAPE, self._float(out), inputs)

    def multiply(self, out: Value, source: Value, by: Convolution) -> None:
        """A rectifier needs no operator: the output's range already starts at zero."""
        int8 = by.int8
        assert int8
        codes = self._tensor("int8", source.shape, int8.step, int8.zero)
        made = self._tensor("int8", out.shape, int8.output_step, int8.output_zero)
        weights = self._constant(int8.weights, int8.weight_steps)
        bias = self._constant(int8.bias, np.float32(int8.step) * int8.weight_steps)
        self._operator(_OPERATORS.QUANTIZE, codes, [self._float(source)])
        options = schema.FullyConnectedOptionsT()
        self._operator(_OPERATORS.FULLY_CONNECTED, made, [codes, weights, bias], options)
        self._operator(_OPERATORS.DEQUANTIZE, self._float(out), [made])

    def add(self, out: Value, first: Value, second: Value) -> None:
        inputs = [self._float(first), self._float(second)]
        self._operator(_OPERATORS.ADD, self._float(out), inputs, schema.AddOptionsT())

    def log_softmax(self, out: Value, source: Value) -> None:
        self._operator(_OPERATORS.LOG_SOFTMAX, self._float(out), [self._float(source)])

    def _operator(self, code: int, out: int, inputs: list[int], options: Any = None) -> None:
        if code not in self.codes:
            self.codes.append(code)
        operator = schema.OperatorT(self.codes.index(code), inputs, [out])
        if options:
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        self.operators.append(operator)

    def _float(self, value: Value) -> int:
        if value.name not in self._indices:
            self._indices[value.name] = self._tensor("float32", value.shape)
            self.tensors[-1].name = value.name
        return self._indices[value.name]

    def _constant(self, array: NDArray, steps: ArrayLike | None = None) -> int:
        index = self._tensor(array.dtype.name, array.shape, steps)
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return index

    def _tensor(
        self, dtype: str, shape: Sequence[int], steps: ArrayLike | None = None, zero: int = 0
    ) -> int:
        index = len(self.tensors)
        tensor = schema.TensorT(list(shape), _TYPES[dtype], name=f"tensor{index}")
        if steps is not None:
            scales = np.array(steps, np.float32, ndmin=1)
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=np.full(len(scales), zero, np.int64)
            )
        self.tensors.append(tensor)
        return index
