// Text as sets of bases, sixteen letters to a word. letters.py is the same for the CPU.
//
//   bit      63                                0
//            TGCA  ...  TGCA  TGCA  TGCA  TGCA
//   "ARNC"   0000  ...  0010  1111  0101  0001      the terminator of a record is the empty set
//   letter     15          3     2     1     0
//
// Two letters agree if their sets meet. Each test answers for a whole word, in the low bit of each letter.
#pragma once

static_assert(4 * WORD_LETTERS == 8 * sizeof(u64), "a word is filled with letters of four bits");

constexpr u64 LOW_BITS = 0x1111111111111111;

__device__ inline u64 present(u64 w) { return (w | w >> 1 | w >> 2 | w >> 3) & LOW_BITS; }

// Letters other than N.
__device__ inline u64 informative(u64 w) { return present(w) & ~(w & w >> 1 & w >> 2 & w >> 3); }

// Letters with more than one base.
__device__ inline u64 ambiguous(u64 w) {
    const u64 a = w, c = w >> 1, g = w >> 2, t = w >> 3;
    return (a & c | g & t | (a | c) & (g | t)) & LOW_BITS;
}

__device__ inline u32 letter_at(const u64* words, u64 position) {
    return __ldg(words + position / WORD_LETTERS) >> 4 * (position % WORD_LETTERS) & 15;
}

// Records end to end, as Stretch in interface.py has them.
struct Stretch {
    const u64* words;
    const i64 *informative_through, *offsets;
    i64 record_count, starts_below;

    // The sixteen letters from here. The shift is in two steps, as it may be by 64.
    __device__ u64 word_at(i64 position) const {
        const u64* pair = words + u64(position) / WORD_LETTERS;
        const int shift = 4 * (u64(position) % WORD_LETTERS);
        return __ldg(pair) >> shift | __ldg(pair + 1) << 1 << (63 - shift);
    }

    __device__ i64 record_at(i64 position) const {
        i64 low = 0, high = record_count;
        while (high - low > 1) {
            const i64 middle = (low + high) / 2;
            if (offsets[middle] <= position) low = middle;
            else high = middle;
        }
        return low;
    }

    __device__ i64 informative_before(i64 position) const {
        const i64 word = position / WORD_LETTERS;
        return informative_through[word] - __popcll(informative(words[word]) >> 4 * (position % WORD_LETTERS));
    }
};
