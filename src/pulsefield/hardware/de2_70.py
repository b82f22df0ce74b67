"""A Quartus II project for the Terasic DE2-70, the board of the book's chapter 9."""

from __future__ import annotations

import math
import re

from ..errors import InputError
from .link import BAUD
from .names import BOARD, CORE

CLOCK_HZ = 50_000_000
CLOCKS_PER_BIT = round(CLOCK_HZ / BAUD)
RAM_BLOCKS = 250

# From the board's DE2_70_pin_assignments.csv (Quartus II 7.2, 14 November 2007), with its names for them.
PINS = {
    "aclk": ("PIN_AD15", "iCLK_50"),
    "aresetn": ("PIN_T29", "iKEY[0]"),
    "rxd": ("PIN_D21", "iUART_RXD"),
    "txd": ("PIN_E21", "oUART_TXD"),
}

_M4K_SHAPES = ((128, 36), (256, 18), (512, 9), (1024, 4), (2048, 2), (4096, 1))
_SETTINGS = {
    "FAMILY": '"Cyclone II"',
    "DEVICE": "EP2C70F896C6",
    "TOP_LEVEL_ENTITY": BOARD,
    "PROJECT_OUTPUT_DIRECTORY": "output_files",
    "STRATIX_DEVICE_IO_STANDARD": '"3.3-V LVTTL"',
    # Quartus would otherwise drive the spare pins low, against the board's other chips.
    "RESERVE_ALL_UNUSED_PINS": '"AS INPUT TRI-STATED"',
    "SDC_FILE": f"{BOARD}.sdc",
}


def quartus_files() -> dict[str, str]:
    settings = [*_SETTINGS.items(), ("VERILOG_FILE", f"{BOARD}.v"), ("VERILOG_FILE", f"{CORE}.v")]
    lines = [f"set_global_assignment -name {name} {value}" for name, value in settings]
    for port, (pin, name) in PINS.items():
        lines += [f"# {name}", f"set_location_assignment {pin} -to {port}"]
    return {
        f"{BOARD}.qpf": f'QUARTUS_VERSION = "13.0"\nPROJECT_REVISION = "{BOARD}"\n',
        f"{BOARD}.qsf": "\n".join(lines) + "\n",
        f"{BOARD}.sdc": (
            f"create_clock -name aclk -period {1e9 / CLOCK_HZ:.3f} [get_ports aclk]\n"
            "set_false_path -from [get_ports {aresetn rxd}]\n"
            "set_false_path -to [get_ports txd]\n"
        ),
    }


def least_ram_blocks(verilog: str) -> int:
    """The M4K blocks that the memories in some Verilog need at best. Tables of constants go into logic."""
    memories = re.findall(r"reg \[(\d+):0\] (?!rom)\S+ +\[(\d+):0\];", verilog)
    return sum(
        min(
            math.ceil((int(top) + 1) / width) * math.ceil((int(end) + 1) / depth)
            for depth, width in _M4K_SHAPES
        )
        for top, end in memories
    )


def check_fit(blocks: int) -> None:
    if blocks > RAM_BLOCKS:
        raise InputError(
            f"the design needs at least {blocks:,} RAM blocks and the DE2-70 has {RAM_BLOCKS}: "
            "take a smaller frame, fewer stages or fraction bits, or record the count"
        )
