#!/usr/bin/env python3
"""Compares the arbiters with RTL and a Markov chain on random traffic. Exits with 1 if a bound is broken."""

import argparse
import csv
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
Row = dict[str, str]


@dataclass(frozen=True)
class Runner:
    program: Path

    def run(self, arguments: str) -> Any:
        command = [str(self.program), "run", *arguments.split(), "--json"]
        return json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell) for cell in cells) + " |")
    print(flush=True)


def arbiters_against_references(runner: Runner, data: Path) -> bool:
    def traffic(cores: str, banks: str, options: str) -> Any:
        return runner.run(f"traffic --cores {cores} --set memory.banks={banks} --set memory.multicast=false {options}")

    def grants(row: Row) -> float:
        requests = 1_000_000 // int(row["cores"])
        options = f"--set memory.network={row['network']} --rate {row['rate']} --requests {requests}"
        result = traffic(row["cores"], row["banks"], options)
        return float(result["results"]["grant_probability"]) / float(row["grant_probability"])

    def cycles(row: Row) -> float:
        result = traffic(row["cores"], row["banks"], f"--think {row['think']} --requests {row['requests']}")
        return int(result["tp"]) / int(row["cycles"])

    def busy_banks(row: Row) -> float:
        result = traffic(row["n"], row["m"], "--requests 100000")
        return float(result["results"]["grants_per_cycle"]) / float(row["exact"])

    comparisons: list[tuple[str, str, Callable[[Row], float], float]] = [
        ("RTL, grant probability", "rtl-grants.csv", grants, 0.025),
        ("RTL, cycles", "rtl-cycles.csv", cycles, 0.02),
        ("Markov chain, busy banks", "markov.csv", busy_banks, 0.01),
    ]
    table = []
    met = True
    for name, file, ratio, bound in comparisons:
        with (data / file).open(newline="") as lines:
            rows = list(csv.DictReader(lines))
        for network in sorted({row.get("network", "crossbar") for row in rows}):
            errors = [abs(ratio(row) - 1) for row in rows if row.get("network", "crossbar") == network]
            table.append([name, network, len(errors), f"{mean(errors):.2%}", f"{max(errors):.2%}", f"{bound:.1%}"])
            met = met and max(errors) <= bound and mean(errors) <= 0.01
    print_table(["reference", "network", "rows", "mean error", "worst", "bound"], table)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/spansim")
    runner = Runner(parser.parse_args().program)
    data = Path(os.environ.get("SPANSIM_TEST_DATA", ROOT / "../shared/data")) / "banks"
    if not data.is_dir():
        print("Skipped: SPANSIM_TEST_DATA holds no banks/.")
        return 0
    return 0 if arbiters_against_references(runner, data) else 1


if __name__ == "__main__":
    sys.exit(main())
