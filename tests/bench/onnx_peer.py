"""Usage: onnx_peer.py FOLDER

Exports ResNet-18 and ResNet-50 into FOLDER, with 1 and with 21 images. Prints the milliseconds that ONNX Runtime takes,
on one thread, to load ResNet-18 and run it once, and then for each further image.
"""

import sys
import timeit
import warnings
from pathlib import Path

import numpy as np
import onnxruntime as ort
import torch
import torchvision


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(1)
    images = torch.randn(21, 3, 224, 224)
    np.save(folder / "one.npy", images[:1].numpy())
    np.save(folder / "many.npy", images.numpy())
    for name in ("resnet18", "resnet50"):
        net = torchvision.models.get_model(name)
        # One pass gives each batch norm statistics of its own, or the exporter would store equal biases only once.
        net(images[:2])
        torch.onnx.export(net.eval(), (images[:1],), folder / f"{name}.onnx", input_names=["x"], dynamo=False)

    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    feed = {"x": images[:1].numpy()}

    def load_and_run() -> ort.InferenceSession:
        session = ort.InferenceSession(folder / "resnet18.onnx", options)
        session.run(None, feed)
        return session

    sessions = []
    first = min(timeit.repeat(lambda: sessions.append(load_and_run()), number=1, repeat=7))
    further = min(timeit.repeat(lambda: sessions[0].run(None, feed), number=5, repeat=4)) / 5
    print(f"{first * 1000:.1f} {further * 1000:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
