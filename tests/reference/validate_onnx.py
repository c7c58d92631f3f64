"""Usage: validate_onnx.py SPANSIM FOLDER outputs|training [NAME...]

Compares spansim with ONNX Runtime and PyTorch on the nets that onnx_models.py has exported into FOLDER.
"""

import copy
import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnx_models import build, session

SPANSIM, FOLDER = sys.argv[1], Path(sys.argv[2])


def spansim(*words: object) -> Any:
    command = [SPANSIM, "run", "onnx", "--json", *map(str, words)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def inputs_of(name: str) -> list[str]:
    return [f"--input={path}" for path in sorted(FOLDER.glob(f"{name}.x?.npy"))]


def output_step(path: Path) -> float:
    """The scale of the DequantizeLinear that ends a quantised model."""
    graph = onnx.load(path).graph
    last = next(node for node in graph.node if node.output[0] == graph.output[0].name)
    return next(float(numpy_helper.to_array(one)) for one in graph.initializer if one.name == last.input[1])


def compare_outputs(name: str, scratch: Path) -> bool:
    path = FOLDER / f"{name}.onnx"
    spansim(path, *inputs_of(name), "--output", scratch / "y.npy")
    feed = {file.suffixes[0][1:]: np.load(file) for file in FOLDER.glob(f"{name}.x?.npy")}
    expected = session(path).run(None, feed)[0]
    error = np.abs(np.load(scratch / "y.npy") - expected).max()
    if not name.endswith("-int8"):
        print(f"{name:28} {error / np.abs(expected).max():.1e} of the largest output")
        return bool(error <= 1e-4 * np.abs(expected).max())
    # ONNX Runtime's own two ways to run the model round differently too.
    own = np.abs(session(path, optimise=False).run(None, feed)[0] - expected).max()
    step = output_step(path)
    print(f"{name:28} {error / step:.0f} steps; ONNX Runtime without its optimiser, {own / step:.0f}")
    return round(error / step) <= 1


def compare_training(name: str, scratch: Path) -> bool:
    """Five steps of each optimiser. The net is exported again, without folding, so that its weights keep their names.

    In a net whose name ends in "-batch", batch norms take each batch's statistics and update their running ones.
    """
    agrees, base = True, name.partition("-")[0]
    for optimizer, rate in (("sgd", 0.01), ("adam", 0.001)):
        net, inputs = build(base)
        path, saved = scratch / "net.onnx", scratch / "saved.onnx"
        net.train(name.endswith("-batch"))
        mode = torch.onnx.TrainingMode.PRESERVE
        torch.onnx.export(copy.deepcopy(net), inputs, path, dynamo=False, do_constant_folding=False, training=mode)
        labels = torch.arange(len(inputs[0])) % 5
        np.save(scratch / "labels.npy", labels.numpy())
        options = ["--optimizer", optimizer, "--lr", rate, "--momentum", 0.9, "--epochs", 5, "--save", saved]
        result = spansim(path, *inputs_of(base), "--train", "--labels", scratch / "labels.npy", *options)

        start = {
            key: value.detach().numpy().copy() for key, value in net.state_dict().items() if value.is_floating_point()
        }
        stepper = (
            torch.optim.SGD(net.parameters(), rate, 0.9)
            if optimizer == "sgd"
            else torch.optim.Adam(net.parameters(), rate)
        )
        noisy = {key: np.zeros(value.shape, bool) for key, value in start.items()}
        for _ in range(5):
            stepper.zero_grad()
            loss = torch.nn.functional.cross_entropy(net(*inputs), labels)
            torch.autograd.backward(loss)
            stepper.step()
            # Adam magnifies a gradient that is mere rounding noise, or as small as its epsilon.
            for key, value in net.named_parameters():
                size = np.abs(np.asarray(value.grad))
                noisy[key] |= (size > 0) & (size < 1e-7) & (optimizer == "adam")
        ours = {one.name: numpy_helper.to_array(one) for one in onnx.load(saved).graph.initializer}
        theirs = {key: net.state_dict()[key].numpy() for key in start}
        errors = np.concatenate([np.abs(ours[key] - value)[~noisy[key]] for key, value in theirs.items()])
        moved = max(np.abs(start[key] - value).max() for key, value in theirs.items())
        runtime = session(saved)
        feed = {one.name: value.numpy() for one, value in zip(runtime.get_inputs(), inputs)}
        output_error = np.abs(runtime.run(None, feed)[0] - net(*inputs).detach().numpy()).max()
        print(
            f"{name:14} {optimizer:5} weights moved {moved:.1e} and differ by {errors.max():.1e}"
            f" ({sum(one.sum() for one in noisy.values())} left out, {errors.size} compared);"
            f" last loss {result['results']['loss'][-1]:.6f}"
            f" against {loss.item():.6f}; the saved model's outputs differ by {output_error:.1e}"
        )
        agrees = agrees and errors.max() <= 1e-4
    return agrees


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    if sys.argv[3] == "outputs":
        compare, names = compare_outputs, sorted(path.stem for path in FOLDER.glob("*.onnx"))
    else:
        compare, names = compare_training, ["residual", "residual-batch", "temporal", "text", "unet", "bert", "vit"]
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [compare(name, Path(folder)) for name in sys.argv[4:] or names]
    sys.exit(0 if all(verdicts) else 1)
