"""The serial link to a board, and the host's side of it.

The host sends a break, which resets the board. The board answers with a `Greeting`. The host sends one
frame, and the board sends each pixel's record, each step's total, and then a CRC of all that it received
and one of all that it sent. Words are little-endian.
"""

from __future__ import annotations

import binascii
import struct
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from ..errors import require_extra
from .design import Design, checked_frame
from .tools import HardwareError
from .twin import RECORDS, Output, from_bytes

BAUD = 115_200
BUFFERED_PIXELS = 256
"""The room in the board's receive queue."""

_MAGIC, _VERSION = b"PCNN", 1
_GREETING = struct.Struct("<4sBHHHBBBBBI")
_BREAK_SECONDS = 0.1
_TIMEOUT_SECONDS = 10


class Greeting(NamedTuple):
    """What a board was built for."""

    width: int
    height: int
    steps: int
    record: int
    pixel_bits: int
    pixel_bytes: int
    record_bytes: int
    total_bytes: int
    lead: int
    """How many pixels the host may send ahead of the records that it has read."""


def greeting(design: Design) -> bytes:
    held = design.pixels if design.passes > 1 else design.stage_count * design.lag
    fields = design.width, design.height, design.steps, RECORDS.index(design.record), design.pixel_bits
    return _GREETING.pack(_MAGIC, _VERSION, *fields, *design.port_bytes, held + BUFFERED_PIXELS)


def open_port(device: str) -> Any:
    """A serial port such as /dev/ttyUSB0 or COM3, set up for the board. Use it in a `with`."""
    require_extra("hardware", "serial")
    import serial

    try:
        return serial.Serial(device, BAUD, timeout=_TIMEOUT_SECONDS, exclusive=True)
    except serial.SerialException as error:
        raise HardwareError(f"{error.strerror or error}; check the cable and the port's name") from error


def greet(port: Any) -> Greeting:
    """Reset the board, and learn what it was built for."""
    port.break_condition = True
    time.sleep(_BREAK_SECONDS)
    port.reset_input_buffer()
    port.break_condition = False
    magic, version, *fields = _GREETING.unpack(_read(port, _GREETING.size))
    if (magic, version) != (_MAGIC, _VERSION) or Greeting(*fields).record >= len(RECORDS):
        raise HardwareError(
            "the port's answer is not a pulsefield board's: check the port, and load the design"
        )
    return Greeting(*fields)


def run_on_board(port: Any, pixels: ArrayLike, progress: Callable[[float], None] | None = None) -> Output:
    """Send one frame through an open port, and give what the board makes of it."""
    board = greet(port)
    frame = checked_frame(pixels, board.width, board.height, board.pixel_bits)
    data = frame.astype(f"<u{board.pixel_bytes}").tobytes()
    records, sent = bytearray(), 0
    for received in range(0, frame.size, BUFFERED_PIXELS // 2):
        allowed = (received + board.lead) * board.pixel_bytes
        port.write(data[sent:allowed])
        sent = allowed
        records += _read(port, min(BUFFERED_PIXELS // 2, frame.size - received) * board.record_bytes)
        if progress:
            progress(received / frame.size)
    totals = [_read(port, board.total_bytes) for _ in range(board.steps)]
    answer = _GREETING.pack(_MAGIC, _VERSION, *board) + records + b"".join(totals)
    if struct.unpack("<HH", _read(port, 4)) != (binascii.crc_hqx(data, 0), binascii.crc_hqx(answer, 0)):
        raise HardwareError("the frame was damaged on the serial line: check the cable, and send it again")
    series = [int.from_bytes(total, "little") for total in totals]
    return from_bytes(bytes(records), series, RECORDS[board.record], (board.height, board.width))


def _read(port: Any, size: int) -> bytes:
    data = port.read(size)
    if len(data) < size:
        raise HardwareError("the board does not answer: check the cable and the port, and load the design")
    return bytes(data)
