// Packs ASCII letters into words, as letters.cuh lays them out.

#include "generated/pack.cuh"
#include "letters.cuh"

static_assert(WORD_LETTERS == sizeof(uint4), "one load brings a word's letters");

// One thread packs one word. The alphabet is two words: the sets of the characters from @ to O, and from P on.
KERNEL pack(const u8* __restrict__ residues, i64 letters, u64 sets_to_o, u64 sets_from_p, i64 word_count, u64* words,
            i64* informative_letters) {
    const i64 word = thread_index();
    if (word >= word_count) return;
    const i64 first = word * WORD_LETTERS;
    alignas(16) u8 text[WORD_LETTERS];
    if (first + WORD_LETTERS <= letters) {
        *(uint4*)text = *(const uint4*)(residues + first);
    } else {
#pragma unroll
        for (int i = 0; i < WORD_LETTERS; i++) text[i] = first + i < letters ? residues[first + i] : 0;
    }
    u64 sets = 0;
#pragma unroll
    for (int i = 0; i < WORD_LETTERS; i++) {
        // A letter's low five bits are its place in the alphabet, in either case.
        sets |= ((text[i] & 16 ? sets_from_p : sets_to_o) >> 4 * (text[i] & 15) & 15) << 4 * i;
    }
    words[word] = sets;
    informative_letters[word] = __popcll(informative(sets));
}
