"""Writes a streaming net as ONNX."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from fallwatch_export.convert.streaming_net import Convolution, Int8, Value, lay_out

# Old enough for the onnxruntime in Raspberry Pi OS.
OPSET, IR_VERSION = 17, 8


def to_onnx(convolutions: Sequence[Convolution], count: int) -> bytes:
    graph = _Graph()
    lay_out(graph, convolutions, count)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tandem", graph.inputs, graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.constants: list[onnx.TensorProto] = []

    def take(self, out: Value) -> None:
        self.inputs.append(
            helper.make_tensor_value_info(out.name, onnx.TensorProto.FLOAT, out.shape)
        )

    def give(self, value: Value) -> None:
        info = helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, value.shape)
        self.outputs.append(info)

    def join(self, out: Value, first: Value, second: Value) -> None:
        self._node("Concat", out.name, first.name, second.name, axis=0)

    def gather(self, out: Value, source: Value, rows: NDArray[np.int32]) -> None:
        self._node("Gather", out.name, source.name, rows)

    def reshape(self, out: Value, source: Value) -> None:
        self._node("Reshape", out.name, source.name, np.array(out.shape, np.int64))

    def multiply(self, out: Value, source: Value, by: Convolution) -> None:
        name = f"{out.name}_linear" if by.rectified else out.name
        if by.int8:
            self._multiply_int8(name, source.name, by.int8)
        else:
            self._node("Gemm", name, source.name, by.weights.T, by.bias)
        if by.rectified:
            self._node("Relu", out.name, name)

    def add(self, out: Value, first: Value, second: Value) -> None:
        self._node("Add", out.name, first.name, second.name)

    def log_softmax(self, out: Value, source: Value) -> None:
        self._node("LogSoftmax", out.name, source.name)

    def _multiply_int8(self, name: str, source: str, by: Int8) -> None:
        # Both sides are unsigned, since onnxruntime's mixed product saturates on AVX2.
        zero = np.array(by.zero + 128, np.uint8)
        weights = (by.weights.T.astype(np.int16) + 128).astype(np.uint8)
        step = np.array(by.step, np.float32)
        codes = self._node("QuantizeLinear", f"{name}_codes", source, step, zero)
        weights_zero = np.array([128], np.uint8)
        sums = self._node("MatMulInteger", f"{name}_sums", codes, weights, zero, weights_zero)
        sums = self._node("Add", f"{name}_biased", sums, by.bias)
        self._node("DequantizeLinear", name, sums, step * by.weight_steps)

    def _node(self, operator: str, out: str, *inputs: str | NDArray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [out], **attributes))
        return out

    def _constant(self, array: NDArray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name
