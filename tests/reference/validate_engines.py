#!/usr/bin/env python3
"""Compares the fast engine with the exact one on seeded random jobs and machines. Exits with 1 if a bound is broken."""

import argparse
import hashlib
import itertools
import json
import random
import resource
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FAMILIES = ["matvec", "short instances", "mnist", "mnist-cnn", "kimcnn", "changing gathers"]


def run(program: Path, arguments: str, timeout: float | None = None) -> Any:
    """The result, with the processor time that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [str(program), "run", *arguments.split(), "--json"]
    result = json.loads(subprocess.run(command, check=True, capture_output=True, text=True, timeout=timeout).stdout)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return result | {"host_seconds": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime}


def run_exact(program: Path, arguments: str, cache: Path | None) -> Any:
    kept = cache / hashlib.sha256(arguments.encode()).hexdigest() if cache else None
    if kept and kept.exists():
        return json.loads(kept.read_text())
    result = run(program, f"{arguments} --engine exact")
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(result))
    return result


def draw_job(draw: random.Random, family: str) -> str:
    """Most jobs have 30 to 150 million accesses."""
    conv = f"--conv {draw.choice(['im2col', 'direct'])}"
    tile = f"--tile {draw.choice(['1x1', '1x1', '2x2', '4x4'])}"
    tiling = {"--tile 1x1": 1, "--tile 2x2": 2, "--tile 4x4": 4}[tile]
    if family == "matvec":
        columns = draw.choice([784, 1024, 4096, draw.randint(100, 3000), draw.randint(10_000, 200_000)])
        return f"matvec --cols {columns} --rows {draw.randint(15_000_000, 40_000_000) // columns}"
    if family == "short instances":
        columns = draw.choice([4, 8, 12, 16, draw.randint(3, 40)])
        return f"matvec --cols {columns} --rows {draw.randint(10_000_000, 20_000_000) // columns}"
    if family == "mnist":
        return f"mnist --mapping image --count {draw.randint(24, 64)}"
    if family == "mnist-cnn":
        return f"cnn --net mnist-cnn --batch {tiling * draw.randint(2, 3)} {conv} {tile}"
    if family == "kimcnn":
        return f"cnn --net kimcnn --batch {tiling * draw.randint(2, 4)} {conv} {tile}"
    return f"cnn --net {ROOT}/configs/checks/small.config --batch 40 --count {40 * draw.randint(60, 120)} {conv}"


def draw_machine(draw: random.Random, offchip: bool) -> str:
    cores = draw.choice([2, 3, 4, 6, 8, 8, 16, 32, 48, 64, 128, 256])
    banks = max(1, int(cores * draw.choice([0.25, 0.5, 1, 2, 4])))
    butterflies = ["butterfly2", "butterfly4"] if banks >= cores and banks.bit_count() == 1 else []
    settings: dict[str, object] = {
        "memory.banks": banks,
        "memory.network": draw.choice(["crossbar", *butterflies]),
        "memory.multicast": draw.choice(["true", "false"]),
        "memory.arbiter": draw.choice(["round-robin", "tree"]),
        "scheduler.policy": draw.choice(["list", "static"]),
        "core.unroll": draw.choice([1, 1, 4]),
        "memory.size": 0,
    }
    if offchip:
        settings |= {
            "memory.size": draw.choice(["16KiB", "64KiB", "256KiB", "1MiB", "2MiB"]),
            "memory.ways": draw.choice([0, 4, 8]),
            "memory.line": draw.choice([32, 64, 64, 256]),
            "offchip.bandwidth": draw.choice([1, 2.5, 8, 32]),
            "offchip.latency": draw.choice([20, 100, 300]),
            "offchip.lookahead": draw.choice([0, 2, 4]),
        }
    base = draw.choice(["course", "cv32e40p", "pulp-like", "rc64-like"])
    return f"--machine {base} --cores {cores} " + " ".join(f"--set {key}={value}" for key, value in settings.items())


@dataclass(frozen=True)
class Point:
    family: str
    arguments: str
    error: float
    step_error: float
    claimed: float
    speed: float


def compare(family: str, arguments: str, fast: Any, exact: Any) -> Point:
    pairs = zip(fast["steps"], exact["steps"], strict=True)
    steps = [abs(ours["tp"] / truth["tp"] - 1) for ours, truth in pairs if truth["tp"] > 0.01 * exact["tp"]]
    speed = exact["host_seconds"] / fast["host_seconds"]
    return Point(family, arguments, abs(fast["tp"] / exact["tp"] - 1), max(steps), fast["tp_error"], speed)


def print_summary(points: list[Point]) -> None:
    print("| job | estimated points | mean error | worst | worst step | within `tp_error` |\n|---|--:|--:|--:|--:|--:|")
    for name in [*FAMILIES, "all"]:
        if chosen := [point for point in points if name in ("all", point.family)]:
            errors = [point.error for point in chosen]
            worst_step = max(point.step_error for point in chosen)
            covered = sum(point.error <= point.claimed for point in chosen)
            print(f"| {name} | {len(chosen)} | {mean(errors):.2%} | {max(errors):.2%} | {worst_step:.2%} | {covered} |")
    print(f"\nThe worst point: spansim run {max(points, key=lambda point: point.error).arguments}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/spansim")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--offchip", action="store_true", help="draw machines on which the jobs do not fit")
    parser.add_argument("--points", type=int, default=300, help="stop once the fast engine has estimated so many")
    parser.add_argument("--check-every", type=int, default=5, help="of the other points, compare one in so many")
    parser.add_argument("--give-up", type=float, help="seconds after which a point counts as not estimated")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the exact engine's results between runs")
    options = parser.parse_args()

    estimated: list[Point] = []
    whole: list[Point] = []
    for number in itertools.count():
        draw = random.Random(f"{options.seed}/{number}")
        family = FAMILIES[number % len(FAMILIES)]
        arguments = f"{draw_job(draw, family)} {draw_machine(draw, options.offchip)} --timing-only --threads 1"
        try:
            fast = run(options.program, arguments, options.give_up)
        except subprocess.TimeoutExpired:
            continue
        is_estimate = fast["tp_error"] > 0
        if is_estimate or draw.randrange(options.check_every) == 0:
            point = compare(family, arguments, fast, run_exact(options.program, arguments, options.cache))
            (estimated if is_estimate else whole).append(point)
            figures = f"{point.error:.2%} step {point.step_error:.2%} claims {point.claimed:.2%} {point.speed:.2f}x"
            print(number, figures, f"{fast['host_seconds']:.2f}s", arguments, file=sys.stderr, flush=True)
        if len(estimated) == options.points:
            break

    print_summary(estimated)
    unequal = sum(point.error != 0 or point.step_error != 0 for point in whole)
    print(f"{number + 1 - len(estimated)} other points were not estimated. Of {len(whole)} compared, {unequal} differ.")
    bound = 0.05 if options.offchip else 0.02
    is_close = all(point.error <= bound and (options.offchip or point.step_error <= bound) for point in estimated)
    is_covered = mean(point.error <= point.claimed for point in estimated) >= 0.95
    return 0 if is_close and is_covered and unequal == 0 and mean(point.error for point in estimated) <= 0.01 else 1


if __name__ == "__main__":
    sys.exit(main())
