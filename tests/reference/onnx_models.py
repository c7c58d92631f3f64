"""Usage: onnx_models.py FOLDER [NAME...]

Exports nets from PyTorch into FOLDER, each with its inputs. A name that ends in
"-dynamo" takes PyTorch's newer exporter, and one that ends in "-int8" is quantised by ONNX Runtime.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime as ort
import torch
import torchvision.models as zoo
from onnxruntime import quantization
from torch import nn

Inputs = tuple[torch.Tensor, ...]


class Bert(nn.Module):
    """BERT's embeddings, masked encoder and pooler, with a classifier."""

    def __init__(self, width: int = 128, layers: int = 2, words: int = 1000) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(words, width), nn.Embedding(64, width)
        self.norm = nn.LayerNorm(width, eps=1e-12)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, "gelu", batch_first=True) for _ in range(layers)
        )
        self.pooler, self.classifier = nn.Linear(width, width), nn.Linear(width, 5)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        x = self.norm(self.words(tokens) + self.places(torch.arange(tokens.shape[1])))
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=mask == 0)
        return self.classifier(torch.tanh(self.pooler(x[:, 0])))


class Residual(nn.Module):
    """Strided, grouped, depthwise and dilated convolutions, batch norm, pools, a residual and a concatenation."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(
            nn.Conv2d(16, 16, 3, 1, 1, groups=4), nn.Hardswish(), nn.Conv2d(16, 16, 3, 1, 2, 2, groups=16)
        )
        self.left = nn.Sequential(nn.BatchNorm2d(16), nn.SiLU(), nn.Conv2d(16, 8, 1, 2))
        self.right = nn.AvgPool2d(3, 2, 1, count_include_pad=False)
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(24, 5))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.stem(x)
        x = torch.relu(x + self.block(x))
        return self.head(torch.cat([self.left(x), self.right(x)], 1))


class Unet(nn.Module):
    """Transposed convolutions, bilinear and nearest resizing, and a reflected border."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(3, 8, 3, 1, 1, padding_mode="reflect"), nn.GroupNorm(2, 8), nn.Mish())
        self.inner = nn.Sequential(
            *(nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(2), nn.Upsample(scale_factor=2, mode="bilinear")),
            *(nn.ConvTranspose2d(16, 8, 3, 2, 1, 1, groups=2), nn.BatchNorm2d(8), nn.ReLU()),
        )
        self.head = nn.Sequential(
            nn.Upsample((25, 31)), nn.ConvTranspose2d(16, 4, 2, 2), nn.Flatten(), nn.Linear(4 * 50 * 62, 5)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.first(x)
        return self.head(torch.cat([x, self.inner(x)], 1) * 0.1)


class TextCnn(nn.Module):
    """Kim's net as people write it. With open axes, the older exporter makes an If of a squeeze."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.classifier = nn.Embedding(1000, 16), nn.Linear(24, 5)
        self.convolutions = nn.ModuleList(nn.Conv2d(1, 8, (taps, 16)) for taps in (2, 3, 4))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.words(tokens).unsqueeze(1)
        maps = [one(x).relu().squeeze(3) for one in self.convolutions]
        return self.classifier(torch.cat([torch.max_pool1d(one, int(one.shape[2])).squeeze(2) for one in maps], 1))


def temporal() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv1d(8, 32, 5, 2, 2), nn.Tanh(), nn.Conv1d(32, 32, 3, 1, 4, 4), nn.LeakyReLU(0.1)),
        *(nn.MaxPool1d(2), nn.Flatten(), nn.Linear(32 * 16, 5)),
    )


def image(side: int = 224, rows: int = 1) -> Callable[[], Inputs]:
    return lambda: (torch.randn(rows, 3, side, side),)


def sentences() -> Inputs:
    return torch.randint(1000, (4, 24)), (torch.arange(24) < torch.tensor([[24], [20], [7], [13]])).long()


NETS: dict[str, tuple[Callable[[], nn.Module], Callable[[], Inputs]]] = {
    "residual": (Residual, image(30, 4)),
    "temporal": (temporal, lambda: (torch.randn(4, 8, 64),)),
    "unet": (Unet, image(20, 4)),
    "text": (TextCnn, lambda: sentences()[:1]),
    "bert": (Bert, sentences),
    "vit": (lambda: zoo.VisionTransformer(64, 8, 3, 3, 96, 192, num_classes=5), image(64, 4)),
    "googlenet": (lambda: zoo.googlenet(init_weights=True, aux_logits=False), image()),
}
ALL = """residual residual-dynamo temporal text bert bert-dynamo vit vit-dynamo resnet18 resnet18-dynamo resnet50
    mobilenet_v2 mobilenet_v3_small-dynamo efficientnet_b0 squeezenet1_1 shufflenet_v2_x0_5 googlenet regnet_y_400mf
    convnext_tiny densenet121 swin_t swin_v2_t maxvit_t unet
    residual-int8 resnet18-int8 mobilenet_v2-int8 bert-int8"""


def build(name: str) -> tuple[nn.Module, Inputs]:
    """The same net and inputs at every call. Nothing is left at 0 or 1, where it would hide a fault."""
    torch.manual_seed(1)
    make, make_inputs = NETS.get(name, (lambda: zoo.get_model(name), image()))
    net, inputs = make(), make_inputs()
    with torch.no_grad():
        for parameter in net.parameters():
            if parameter.min() == parameter.max():
                parameter += 0.1 * torch.randn_like(parameter)
        for module in net.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 1.0
        net.train()(*inputs)
    return net.eval(), inputs


def session(path: Path, optimise: bool = True) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Without this, 8-bit products saturate on processors that have AVX2 but no VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(path, options)


class OneBatch(quantization.CalibrationDataReader):
    def __init__(self, feed: dict[str, np.ndarray]) -> None:
        self.feeds = [feed]

    def get_next(self) -> dict[str, np.ndarray] | None:
        return self.feeds.pop() if self.feeds else None


def export(folder: Path, name: str) -> None:
    base, _, kind = name.partition("-")
    net, inputs = build(base)
    path = folder / f"{name}.onnx"
    feed = {f"x{i}": value.numpy() for i, value in enumerate(inputs)}
    axes = {"x0": {0: "rows", 1: "tokens"}} if base == "text" else None
    torch.onnx.export(
        net, inputs, path, input_names=list(feed), dynamic_axes=axes, dynamo=kind == "dynamo", verbose=False
    )
    if kind == "int8":
        quantization.quantize_static(path, path, OneBatch(feed), per_channel=base != "residual")
    for key, value in feed.items():
        np.save(folder / f"{name}.{key}.npy", value)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for wanted in sys.argv[2:] or ALL.split():
        export(Path(sys.argv[1]), wanted)
