"""Places and routes 640x480 cores on an ECP5-85. Each takes minutes.

python benchmarks/hardware_fpga.py [MODEL ...] [--steps N]
"""

from __future__ import annotations

import argparse

from timing import print_table

import pulsefield as pf


def row(name: str, steps: int) -> list[str]:
    result = pf.hardware.synthesize(pf.hardware.Design(pf.models.BY_NAME[name](), steps=steps))
    used = [f"{count:,} of {most:,}" for count, most in result.resources.values()]
    speed = f"{result.mhz:.1f}", f"{result.frames_per_second:.0f}", f"{result.updates_per_second / 1e9:.2f}"
    return [name, *used, *speed]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["scm", "pcnn"])
    parser.add_argument("--steps", type=int, default=16)
    options = parser.parse_args()
    header = (
        "Model",
        "LUTs",
        "Flip-flops",
        "Multipliers",
        "Block RAMs",
        "MHz",
        "Frames/s",
        "Billion updates/s",
    )
    print_table(header, (row(name, options.steps) for name in options.models))
