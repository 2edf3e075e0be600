// The name that a record shares with its mate, as a hash: FNV-1a's steps from 0, as `step_check.py` takes it on the
// host. One mate's file may be parsed here and the other's there, and hashes are all that need then travel.
//
//   @  A00627:512:1101/1 1:N:0:ACGT\n
//      '------------'                  from the first letter to the first blank, less `suffix_length`

#include "generated/mates.cuh"

constexpr u64 FNV_PRIME = 0x100000001B3;

// A thread for each record.
KERNEL hash_fragments(const u8* __restrict__ text, const u32* __restrict__ line_starts, i64 record_count,
                      u32 suffix_length, u64* hashes) {
    const i64 record = thread_index();
    if (record >= record_count) return;
    u32 at = line_starts[RECORD_LINES * record] + 1;
    const u32 end = line_starts[RECORD_LINES * record + 1] - 1;
    while (at < end && text[at] <= ' ') at++;
    u64 hash = 0;
    for (; at + suffix_length < end && text[at + suffix_length] > ' '; at++) hash = (hash ^ text[at]) * FNV_PRIME;
    hashes[record] = hash;
}
