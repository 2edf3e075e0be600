// Finds where segments may start: at a gzip member's header, or at a dynamic block's, which can be at any bit.
//
//   bit   0       1-2    3-7              8-12              13-16             17...
//         final   type   literal codes    distance codes    precode lengths   3 bits for each of those
//
// About one position in a thousand has a header with a complete precode. Next to none of those also gives two valid
// codes, unless a block does start there.

#include "generated/find.cuh"
#include "deflate.cuh"

__device__ inline void append(u32 value, u32* list, u32* count, u32 room) {
    const u32 slot = atomicAdd(count, 1);
    if (slot < room) list[slot] = value;
}

// A thread tests the 32 positions in a word at once, and then the precodes of those that are left.
KERNEL guess(const u32* __restrict__ words, u32 word_count, u32 room, u32* guesses, u32* guess_count, u32* starts,
             u32* start_count) {
    constexpr int WHOLE = 1 << Precode::MAX_BITS;
    __shared__ u8 space_of_three[1 << 9];  // the code space that three precode lengths take
    for (int i = threadIdx.x; i < 1 << 9; i += BLOCK_THREADS) {
        space_of_three[i] = (WHOLE >> (i & 7)) % WHOLE + (WHOLE >> (i >> 3 & 7)) % WHOLE + (WHOLE >> (i >> 6)) % WHOLE;
    }
    __syncthreads();

    for (u32 word = thread_index(); word < word_count; word += thread_count()) {
        const u64 low = words[word] | u64(words[word + 1]) << 32, high = words[word + 2] | u64(words[word + 3]) << 32;
        for (int bit = 0; bit < 32; bit += 8) {
            if (low_bits(low >> bit, 24) == GZIP_MAGIC) append(32 * word + bit, starts, start_count, room);
        }
        const u64 four_ones = low & low >> 1 & low >> 2 & low >> 3;
        const u32 dynamic = ~low >> 1 & low >> 2, too_many_codes = four_ones >> 4 | four_ones >> 9;
        for (u32 left = dynamic & ~too_many_codes; left; left &= left - 1) {
            const int bit = __ffs(left) - 1, given = 4 + low_bits(low >> (bit + 13), 4);
            const u64 lengths = (low >> (bit + 17) | high << (47 - bit)) & ((u64(1) << 3 * given) - 1);
            int used = 0;
#pragma unroll
            for (int i = 0; i < Precode::SYMBOLS; i += 3) used += space_of_three[low_bits(lengths >> 3 * i, 9)];
            if (used == WHOLE) append(32 * word + bit, guesses, guess_count, room);
        }
    }
}

KERNEL confirm(const u32* __restrict__ words, u32 room, const u32* __restrict__ guesses,
               const u32* __restrict__ guess_count, u32* starts, u32* start_count) {
    for (u32 i = thread_index(); i < min(*guess_count, room); i += thread_count()) {
        BitReader bits{words, guesses[i] + 3};
        int literal_codes, distance_codes;
        if (read_code_lengths(bits, literal_codes, distance_codes, [](int, int, int) {})) {
            append(guesses[i], starts, start_count, room);
        }
    }
}
