// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 128;
[[maybe_unused]] constexpr int RUN_COUNT = 0;
[[maybe_unused]] constexpr int RUN_NEXT = 1;
[[maybe_unused]] constexpr int RUN_HEADER = 2;
[[maybe_unused]] constexpr int NO_RUN = 2147483647;
[[maybe_unused]] constexpr int OUTCOME = 0;
[[maybe_unused]] constexpr int OPENS_MEMBER = 1;
[[maybe_unused]] constexpr int END_BIT = 2;
[[maybe_unused]] constexpr int FIRST_RUN = 3;
[[maybe_unused]] constexpr int TEXT_BYTES = 4;
[[maybe_unused]] constexpr int STATED_CRC = 5;
[[maybe_unused]] constexpr int STATED_SIZE = 6;
[[maybe_unused]] constexpr int SEGMENT_COLUMNS = 7;
[[maybe_unused]] constexpr int IRREGULAR = 0;
[[maybe_unused]] constexpr int POOL_FULL = 1;
[[maybe_unused]] constexpr int CONTINUES_MEMBER = 2;
[[maybe_unused]] constexpr int CLOSES_MEMBER = 3;
[[maybe_unused]] constexpr int MAX_SEGMENT_BYTES = 2097152;
[[maybe_unused]] constexpr int MAX_SEGMENT_TEXT = 33554432;
[[maybe_unused]] constexpr int MAX_SEGMENT_BLOCKS = 1024;
[[maybe_unused]] constexpr int PADDING_BYTES = 8192;

#include "../../../device/prelude.cuh"
