"""Prints the milliseconds that PyTorch, on one thread, takes for a net's forward pass and for a whole SGD step."""

import sys
import time
from collections.abc import Callable

import torch
from torch import nn

BATCH = 100


def kimcnn() -> tuple[nn.Module, Callable[[torch.Tensor], torch.Tensor], torch.Tensor]:
    net = nn.Sequential(nn.Conv1d(100, 128, 2), nn.ReLU(), nn.MaxPool1d(99), nn.Flatten(), nn.Linear(128, 100))
    targets = torch.eye(100)[torch.randint(100, (BATCH,))]
    return (
        net,
        lambda logits: nn.functional.binary_cross_entropy_with_logits(logits, targets),
        torch.randn(BATCH, 100, 100) * 0.35,
    )


def mnist_cnn() -> tuple[nn.Module, Callable[[torch.Tensor], torch.Tensor], torch.Tensor]:
    net = nn.Sequential()
    for channels, filters, side in [(1, 32, 5), (32, 64, 3), (64, 64, 3)]:
        net.extend(nn.Sequential(nn.Conv2d(channels, filters, side, padding=side // 2), nn.ReLU(), nn.MaxPool2d(2)))
    net.extend(nn.Sequential(nn.Flatten(), nn.Linear(576, 10)))
    # PyTorch's convolutions are at their fastest with the channels last.
    for parameter in net.parameters():
        if parameter.dim() == 4:
            parameter.data = parameter.data.to(memory_format=torch.channels_last)
    targets = torch.eye(10)[torch.randint(10, (BATCH,))]
    # Channels last is PyTorch's fastest layout for this net.
    return (
        net.to(memory_format=torch.channels_last),
        lambda logits: nn.functional.mse_loss(logits, targets, reduction="sum") / BATCH,
        (torch.randn(BATCH, 1, 28, 28) * 0.35).to(memory_format=torch.channels_last),
    )


def milliseconds(action: Callable[[], object], steps: int) -> float:
    """The mean over `steps` calls, in the best of three rounds."""
    rounds = []
    for _ in range(3):
        start = time.perf_counter()
        for _ in range(steps):
            action()
        rounds.append(time.perf_counter() - start)
    return min(rounds) / steps * 1000


def main(name: str, steps: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    net, loss_of, batch = {"kimcnn": kimcnn, "mnist-cnn": mnist_cnn}[name]()
    optimizer = torch.optim.SGD(net.parameters(), lr=0.001)

    def forward() -> torch.Tensor:
        return loss_of(net(batch))

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(forward())
        optimizer.step()

    print(f"{milliseconds(forward, steps):.2f} {milliseconds(step, steps):.2f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
