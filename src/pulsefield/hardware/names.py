"""The names of the Verilog modules. Each file is named after the module that it holds."""

CORE = "pulsefield_core"
STAGE = "pulsefield_stage"
BENCH = "pulsefield_bench"
BOARD = "pulsefield_de2_70"
