"""Usage: random_onnx.py SPANSIM FIRST_SEED COUNT

Joins operators at random, so that views, shared kernels and reused buffers meet in ways that no exported net has.
Compares each graph's outputs with ONNX Runtime's, and its gradient with the slope of the loss that ONNX Runtime gives.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

ROWS = 2
Shape = list[int]


class Graph:
    """Every value has four axes, of which the first is the rows."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self.shapes = {"x": [ROWS, self.draw(1, 6), self.draw(2, 7), self.draw(1, 7)]}
        self.add("Mul", ["x", self.weights(self.shapes["x"][1:])], self.shapes["x"])
        steps = [self.unary, self.binary, self.convolve, self.pool, self.view, self.join, self.norm, self.product]
        for _ in range(self.draw(2, 12)):
            x = self.pick(list(self.shapes)[1:][-3:])
            if np.prod(self.shapes[x]) < 4000:
                self.pick(steps)(x, list(self.shapes[x]))
        self.outputs = list(dict.fromkeys([list(self.shapes)[-1], self.pick(list(self.shapes)[1:])]))

    def draw(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def pick(self, choices: list[Any]) -> Any:
        return choices[self.draw(0, len(choices) - 1)]

    def constant(self, values: object, prefix: str = "c") -> str:
        name = f"{prefix}{len(self.constants)}"
        array = np.asarray(values)
        self.constants[name] = array.astype(np.float32) if array.dtype == np.float64 else array
        return name

    def weights(self, shape: Shape) -> str:
        return self.constant(self.random.uniform(0.1, 0.8, shape) * self.random.choice([-1, 1], shape), "w")

    def add(self, kind: str, inputs: list[str], shape: Shape, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        self.shapes[name] = shape
        return name

    def unary(self, x: str, shape: Shape) -> None:
        self.add(self.pick(["Relu", "Tanh", "Sigmoid", "HardSwish", "Neg", "Identity", "Erf"]), [x], shape)

    def binary(self, x: str, shape: Shape) -> None:
        others = [name for name, other in self.shapes.items() if all(a in (1, b) for a, b in zip(other, shape))]
        self.add(self.pick(["Add", "Mul", "Sub"]), [x, self.pick(others)][:: self.pick([1, -1])], shape)

    def convolve(self, x: str, shape: Shape) -> None:
        groups = self.pick([count for count in range(1, 7) if shape[1] % count == 0])
        filters, strides, pads = (
            self.draw(1, 3),
            [self.draw(1, 2), self.draw(1, 2)],
            [self.draw(0, 1) for _ in range(4)],
        )
        taps = [self.draw(1, min(3, side)) for side in shape[2:]]
        bias = [self.weights([groups * filters])] * self.draw(0, 1)
        if self.draw(0, 3):
            sides = [(shape[2 + i] + pads[i] + pads[2 + i] - taps[i]) // strides[i] + 1 for i in (0, 1)]
            kind, weights = "Conv", self.weights([groups * filters, shape[1] // groups, *taps])
        else:
            pads = [0] * 4
            sides = [(shape[2 + i] - 1) * strides[i] + taps[i] for i in (0, 1)]
            kind, weights = "ConvTranspose", self.weights([shape[1], filters, *taps])
        result = [ROWS, groups * filters, *sides]
        self.add(kind, [x, weights, *bias], result, group=groups, strides=strides, pads=pads)

    def pool(self, x: str, shape: Shape) -> None:
        stride = self.draw(1, 2)
        result = shape[:2] + [(side - 1) // stride + 1 for side in shape[2:]]
        kind = self.pick(["MaxPool", "AveragePool"])
        self.add(kind, [x], result, kernel_shape=[3, 3], strides=[stride] * 2, pads=[1] * 4)

    def view(self, x: str, shape: Shape) -> None:
        axis, order = self.draw(1, 3), [0, *map(int, self.random.permutation([1, 2, 3]))]
        kind, length = self.pick(["Transpose", "Reshape", "Slice", "Gather", "Expand", "Pad"]), shape[axis]
        turned = [shape[i] for i in order]
        if kind == "Transpose":
            self.add(kind, [x], turned, perm=order)
        elif kind == "Reshape":
            self.add(kind, [x, self.constant(turned)], turned)
        elif kind == "Slice":
            first, step = self.draw(0, length - 1), self.pick([1, 2, -1])
            shape[axis] = len(range(length)[first::step])
            self.add(kind, [x, *(self.constant([one]) for one in (first, 99 * step, axis, step))], shape)
        elif kind == "Gather":
            shape[axis] = self.draw(1, 4)
            self.add(kind, [x, self.constant(self.random.integers(-length, length, shape[axis]))], shape, axis=axis)
        elif kind == "Expand":
            shape = [3 if side == 1 else side for side in shape]
            self.add(kind, [x, self.constant(shape)], shape)
        else:
            pads = [self.draw(0, 2), self.draw(0, 2)]
            shape[axis] += sum(pads)
            inputs = [x, self.constant(pads), "", self.constant([axis])]
            self.add(kind, inputs, shape, mode=self.pick(["constant", "edge"]))

    def join(self, x: str, shape: Shape) -> None:
        axis = self.draw(1, 3)
        fitting = [
            name for name, other in self.shapes.items() if all(other[i] == shape[i] or i == axis for i in range(4))
        ]
        parts = [self.pick(fitting) for _ in range(self.draw(1, 2))] + [x]
        shape[axis] = sum(self.shapes[part][axis] for part in parts)
        self.add("Concat", parts, shape, axis=axis)

    def norm(self, x: str, shape: Shape) -> None:
        axis, kind = self.draw(1, 3), self.pick(["Softmax", "ReduceMean", "BatchNormalization", "LayerNormalization"])
        if kind == "Softmax":
            self.add(kind, [x], shape, axis=axis)
        elif kind == "ReduceMean":
            shape[axis] = 1
            self.add(kind, [x, self.constant([axis])], shape)
        elif kind == "BatchNormalization":
            statistics = [self.constant(self.random.uniform(0.5, 1, shape[1])) for _ in range(2)]
            self.add(kind, [x, self.weights([shape[1]]), self.weights([shape[1]]), *statistics], shape)
        else:
            self.add(kind, [x, self.weights(shape[axis:])], shape, axis=axis, epsilon=0.1)

    def product(self, x: str, shape: Shape) -> None:
        if self.draw(0, 1):
            width = self.draw(1, 6)
            self.add("MatMul", [x, self.weights([shape[3], width])], shape[:3] + [width])
        else:
            turned = self.add("Transpose", [x], [*shape[:2], shape[3], shape[2]], perm=[0, 1, 3, 2])
            self.add("MatMul", [x, turned], shape[:3] + [shape[2]])

    def model(self, changes: dict[str, np.ndarray]) -> onnx.ModelProto:
        inputs, outputs = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, self.shapes[name]) for name in names]
            for names in (["x"], self.outputs)
        )
        constants = [
            numpy_helper.from_array(values + changes.get(name, 0), name) for name, values in self.constants.items()
        ]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs, constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)


def faults_of(seed: int, folder: Path) -> list[str]:
    graph = Graph(seed)
    x = graph.random.normal(size=graph.shapes["x"]).astype(np.float32)

    def expected(changes: dict[str, np.ndarray]) -> list[np.ndarray]:
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        return list(ort.InferenceSession(graph.model(changes).SerializeToString(), options).run(None, {"x": x}))

    def spansim(*words: str) -> None:
        command = [sys.argv[1], "run", "onnx", "m.onnx", "--input=x.npy", f"--tile={graph.draw(1, 4)}x4", *words]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)

    onnx.save(graph.model({}), folder / "m.onnx")
    np.save(folder / "x.npy", x)
    outputs = expected({})
    spansim(*(f"--output={name}.npy" for name in graph.outputs))
    faults = [
        f"the output {name} differs"
        for name, y in zip(graph.outputs, outputs)
        if not np.abs(np.load(folder / f"{name}.npy") - y).max() <= 1e-4 * np.abs(y).max() + 1e-6
    ]

    # A step at the rate 1 moves each weight by its gradient.
    targets = graph.random.normal(size=outputs[0].shape).astype(np.float32)
    np.save(folder / "targets.npy", targets)
    spansim("--train", "--labels=targets.npy", "--loss=square", "--lr=1", "--save=saved.onnx")
    saved = {one.name: numpy_helper.to_array(one) for one in onnx.load(folder / "saved.onnx").graph.initializer}
    gradient = {name: start - saved[name] for name, start in graph.constants.items() if name[0] == "w"}
    direction = {
        name: np.sign(graph.random.normal(size=one.shape)).astype(np.float32)
        * (graph.constants[name].size > 1 or one != 0)
        for name, one in gradient.items()
    }
    classes = [side for side in targets.shape[1:] if side > 1][-1:] or [1]

    def loss(distance: float) -> float:
        y = expected({name: one * np.float32(distance) for name, one in direction.items()})[0].astype(np.float64)
        return float(((y - targets) ** 2).mean() * classes[0])

    slope = sum(float((gradient[name] * one).sum()) for name, one in direction.items())
    size = sum(float((one.astype(np.float64) ** 2).sum()) for one in gradient.values()) ** 0.5
    # A kink may lie within the longer distances, and rounding blurs the shorter ones.
    if not any(abs((loss(h) - loss(-h)) / (2 * h) - slope) <= 0.01 * size + 1e-3 for h in (1e-2, 1e-3, 1e-4, 2e-5)):
        faults.append("the gradient differs")
    return faults


if __name__ == "__main__":
    sys.argv[1] = str(Path(sys.argv[1]).resolve())
    failed = 0
    for number in range(int(sys.argv[2]), int(sys.argv[2]) + int(sys.argv[3])):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                found = faults_of(number, Path(scratch))
            except subprocess.CalledProcessError as error:
                found = [f"status {error.returncode}: {error.stderr.strip()}"]
        failed += bool(found)
        for fault in found:
            print(f"seed {number}: {fault}")
    print(f"{failed} of {sys.argv[3]} graphs fail")
    sys.exit(1 if failed else 0)
