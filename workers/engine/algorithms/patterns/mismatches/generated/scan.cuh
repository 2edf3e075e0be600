// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int WORD_LETTERS = 16;
[[maybe_unused]] constexpr int MAX_ANCHOR_BASES = 12;
[[maybe_unused]] constexpr int PATTERN = 0;
[[maybe_unused]] constexpr int OFFSET = 1;
[[maybe_unused]] constexpr int FIRST_WORD = 2;
[[maybe_unused]] constexpr int LENGTH = 3;
[[maybe_unused]] constexpr int UNKNOWN_ALLOWED = 4;
[[maybe_unused]] constexpr int ANCHOR_COLUMNS = 5;
[[maybe_unused]] constexpr int DIRECT_ANCHORS = 0;
[[maybe_unused]] constexpr int KNOWN_NEEDED = 1;
[[maybe_unused]] constexpr int PLAN_COLUMNS = 2;
[[maybe_unused]] constexpr int LOOK_UP = -1;
[[maybe_unused]] constexpr int HALF_BITS = 32;
[[maybe_unused]] constexpr int CROWDED_LETTERS = 5;

#include "../../../../device/prelude.cuh"
