"""Writing a network as an ONNX graph: the operations that the encoders share, and their 8-bit linear layer."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from gmmrec.runtime.storage.files import replacing

# Integer products; float32 products with the same rounded weights, so that one head serves both; no rounding at all.
Precision = Literal["integer", "rounded", "float"]
Affine = tuple[np.ndarray, np.ndarray]  # Weights (outputs, inputs), and biases.

_CONTRIBUTED = {"FusedMatMul", "Gelu", "MatMulIntegerToFloat", "QuickGelu"}  # ONNX Runtime's own operators.
_LARGEST_INPUT = 255
_EPSILON = 1e-5
_INLINE_BYTES = 1 << 16  # Larger tensors go in a file of their own, which ONNX Runtime maps instead of parsing.


class Graph:
    """Values are known by their names. The one input is a float32 matrix (frames, channels)."""

    input = "features"

    def __init__(self, tensor: Callable[[str], np.ndarray], precision: Precision, largest_weight: int) -> None:
        self.tensor, self._precision, self._largest_weight = tensor, precision, largest_weight
        self._nodes: list[Any] = []
        self._constants: dict[str, np.ndarray] = {}
        self._outputs: list[str] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is not a name becomes a constant. Python's floats become float32, and its integers int64."""
        return self._add(operator, inputs, [f"value{len(self._nodes)}"], attributes)[0]

    def split(self, value: str, parts: int, axis: int) -> list[str]:
        return self._add("Split", [value], [f"value{len(self._nodes)}.{part}" for part in range(parts)], {"axis": axis})

    def output(self, value: str, name: str) -> None:
        self._outputs += self._add("Identity", [value], [name], {})

    def cast(self, value: Any, dtype: type) -> str:
        return self.node("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def frame_numbers(self, frames: str) -> str:
        return self.node("Range", 0, self.node("Gather", self.node("Shape", frames), 0), 1)

    def parameters(self, name: str) -> Affine:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")

    def layer_norm(self, frames: str, name: str) -> str:
        return self.node("LayerNormalization", frames, *self.parameters(name), epsilon=_EPSILON)

    def standardise(self, frames: str) -> str:
        """Layer normalisation with no gain or bias."""
        ones = self.node("Expand", 1.0, self.node("Shape", frames, start=1))
        return self.node("LayerNormalization", frames, ones, epsilon=_EPSILON)

    def float_linear(self, frames: str, weight: np.ndarray, bias: np.ndarray) -> str:
        return self.node("Add", self.node("MatMul", frames, weight.T), bias)

    def linear(self, frames: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        """At the graph's precision. Each output's weights, and each frame's inputs, are rounded on their own scale."""
        bias = np.zeros(len(weight), np.float32) if bias is None else bias
        if self._precision == "float":
            return self.float_linear(frames, weight, bias)
        steps = np.maximum(np.abs(weight).max(axis=1), 1e-20) / self._largest_weight
        levels = np.rint(weight / steps[:, None]).astype(np.int8).T
        if self._precision == "rounded":
            rounded = self.node("Mul", self.cast(levels, np.float32), steps)  # Worked out once, as the graph loads.
            return self.node("Add", self.node("MatMul", frames, rounded), bias)
        low, high = self.node("ReduceMin", frames, axes=[1]), self.node("ReduceMax", frames, axes=[1])
        step = self.node("Max", self.node("Mul", self.node("Sub", high, low), 1 / _LARGEST_INPUT), 1e-20)
        inputs = self.node("QuantizeLinear", self.node("Div", self.node("Sub", frames, low), step), 1.0, np.uint8(0))
        products = self.node("Mul", self.node("MatMulIntegerToFloat", inputs, levels, 1.0, steps), step)
        # frames = low + step x inputs, so low x (each output's total weight) is still to add. It goes with the bias.
        totals = (levels.sum(axis=0, dtype=np.int32) * steps).astype(np.float32)
        return self.node("Gemm", self.node("Pad", low, [0, 0, 0, 1], 1.0), np.stack([totals, bias]), products)

    def heads(self, frames: str, projections: Sequence[Affine], heads: int) -> list[str]:
        """Scaled queries, keys and values, each (heads, frames, width / heads), from one matrix product."""
        (weight, bias), *others = projections
        size = len(weight) // heads
        weights, biases = zip((weight / size**0.5, bias / size**0.5), *others, strict=True)
        projected = self.linear(frames, np.concatenate(weights), np.concatenate(biases))
        stacked = self.node("Transpose", self.node("Reshape", projected, [0, 3 * heads, size]), perm=[1, 0, 2])
        return self.split(stacked, 3, axis=0)

    def attend(self, queries: str, keys: str, values: str, offsets: str | None = None) -> str:
        """(frames, width). `offsets` (heads, frames, frames) are added to the scores."""
        scores = self.node("FusedMatMul", queries, keys, transB=1)
        shares = self.node("Softmax", self.node("Add", scores, offsets) if offsets else scores, axis=-1)
        return self.node(
            "Reshape", self.node("Transpose", self.node("MatMul", shares, values), perm=[1, 0, 2]), [0, -1]
        )

    def serialised(self) -> bytes:
        return self._model([numpy_helper.from_array(array, name) for name, array in self._constants.items()])

    def save(self, path: Path, beside: Path) -> None:
        """`beside`, in the same folder, takes the large tensors."""
        tensors = []
        with replacing(beside) as file:
            for name, array in self._constants.items():
                if array.nbytes <= _INLINE_BYTES:
                    tensors.append(numpy_helper.from_array(array, name))
                    continue
                file.write(bytes(-file.tell() % _INLINE_BYTES))  # A mapping starts on a page.
                kind = helper.np_dtype_to_tensor_dtype(array.dtype)
                tensor = TensorProto(name=name, data_type=kind, dims=array.shape, data_location=TensorProto.EXTERNAL)
                for key, value in (("location", beside.name), ("offset", file.tell()), ("length", array.nbytes)):
                    tensor.external_data.add(key=key, value=str(value))
                file.write(array.tobytes())
                tensors.append(tensor)
        with replacing(path) as file:
            file.write(self._model(tensors))

    def _add(self, operator: str, inputs: Sequence[Any], outputs: list[str], attributes: dict[str, Any]) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        domain = "com.microsoft" if operator in _CONTRIBUTED else ""
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants[name] = np.asarray(value, np.float32 if isinstance(value, float) else None)
        return name

    def _model(self, tensors: list[TensorProto]) -> bytes:
        given, *results = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])
            for name in (self.input, *self._outputs)
        )
        graph = helper.make_graph(self._nodes, "encoder", [given], results, tensors)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, ir_version=8, opset_imports=versions).SerializeToString()
