// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 1024;
[[maybe_unused]] constexpr int HISTORY_BYTES = 32768;
[[maybe_unused]] constexpr int MARKER = 32768;

#include "../../../device/prelude.cuh"
