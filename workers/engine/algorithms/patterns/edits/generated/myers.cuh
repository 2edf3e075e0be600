// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int ANY_BASE = 15;
[[maybe_unused]] constexpr int WORD_LETTERS = 16;
[[maybe_unused]] constexpr int SETS = 16;
[[maybe_unused]] constexpr int PROBE_ROWS = 32;
[[maybe_unused]] constexpr int BLOCK_ROWS = 64;
[[maybe_unused]] constexpr int GPU_LANES = 4;
[[maybe_unused]] constexpr int LENGTH = 0;
[[maybe_unused]] constexpr int FIRST_WORD = 1;
[[maybe_unused]] constexpr int FIRST_BLOCK = 2;
[[maybe_unused]] constexpr int UNKNOWN_ALLOWED = 3;
[[maybe_unused]] constexpr int KNOWN_NEEDED = 4;
[[maybe_unused]] constexpr int FACT_COLUMNS = 5;
[[maybe_unused]] constexpr int MAX_EDITS = 1000;
[[maybe_unused]] constexpr int START = 0;
[[maybe_unused]] constexpr int PATTERN = 1;
[[maybe_unused]] constexpr int EDITS = 2;
[[maybe_unused]] constexpr int SAFE = 3;
[[maybe_unused]] constexpr int CANDIDATE_COLUMNS = 4;
[[maybe_unused]] constexpr int COST = 2;
[[maybe_unused]] constexpr int END = 3;
[[maybe_unused]] constexpr int EDITS_SHIFT = 48;
[[maybe_unused]] constexpr int UNKNOWN_SHIFT = 16;
[[maybe_unused]] constexpr int NO_MATCH_SHIFT = 62;

#include "../../../../device/prelude.cuh"
