// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int TILE_BYTES = 4096;
[[maybe_unused]] constexpr int TERMINATOR = 0;
[[maybe_unused]] constexpr int IRREGULAR = 0;
[[maybe_unused]] constexpr int LOWEST_QUALITY = 1;
[[maybe_unused]] constexpr int HIGHEST_QUALITY = 2;
[[maybe_unused]] constexpr int TEXT_USED = 3;
[[maybe_unused]] constexpr int RESIDUES = 4;

#include "../../../device/prelude.cuh"
