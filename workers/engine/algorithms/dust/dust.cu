// Symmetric DUST (Morgulis et al. 2006), with a thread for each position. interface.py gives the rule.
//
//   bases      C A C A C A C A C A G
//   triplets   CAC ACA CAC ACA CAC ACA CAC ACA CAG
//   pairs      0   0   1   2   4   6   9   12  12      each triplet adds the number of earlier ones like it
//   score          0   1/2 2/3 4/4 6/5 9/6 12/7 12/8
//
// In random DNA, 9 in 10 threads stop at the first test: that their own triplet recurs often enough.

#include "generated/dust.cuh"

static_assert(PLAIN_CODES == 4 && TRIPLET_KINDS == 4 * 4 * 4, "a base is two bits");

struct Score {
    int pairs, steps;  // the latter one less than the triplets

    __device__ bool operator>(const Score& other) const { return pairs * other.steps > other.pairs * steps; }
};

__device__ inline int triplet_at(const u8* codes) { return codes[0] << 4 | codes[1] << 2 | codes[2]; }

KERNEL mask(const u8* __restrict__ codes, i64 size, u8* __restrict__ masked) {
    if (thread_index() >= size) return;
    const u8* own = codes + thread_index();
    if (own[0] >= PLAIN_CODES || own[1] >= PLAIN_CODES) return;
    int recurrences = 0, triplets = 0;
    for (int triplet = own[0] << 2 | own[1]; triplets < TRIPLETS && own[triplets + 2] < PLAIN_CODES; triplets++) {
        triplet = (triplet << 2 | own[triplets + 2]) % TRIPLET_KINDS;
        recurrences += triplets && triplet == triplet_at(own);
    }
    if (recurrences < LEAST_RECURRENCES) return;

    u8 counts[TRIPLET_KINDS] = {};
    Score best{0, 1};
    for (Score score{0, 0}; score.steps < triplets; score.steps++) {
        score.pairs += counts[triplet_at(own + score.steps)]++;
        if (score.steps && !(best > score)) best = score;
    }
    if (!(best > Score{LEVEL, 1})) return;
    for (u8& count : counts) count = 0;
    for (Score score{0, 0}; score.steps < best.steps; score.steps++) {
        score.pairs += counts[triplet_at(own + best.steps - score.steps)]++;
        if (score > best) return;
    }
    for (int at = 0; at < best.steps + 3; at++) masked[thread_index() + at] = MASK;
}
