// One warp spells out one segment's tokens as symbols, 32 a step. layout.py gives both layouts.

#include "generated/expand.cuh"

// `history` is how much of the segment's member comes before it. A match that reaches further sets `too_far`.
KERNEL expand(const u32* __restrict__ pool, const u32* __restrict__ first_runs, const u32* __restrict__ history,
              const u32* __restrict__ offsets, u32 segment_count, u16* symbols, u32* too_far) {
    const u32 segment = thread_index() / WARP_LANES, lane = lane_index();
    if (segment >= segment_count) return;
    u16* out = symbols + offsets[segment];
    int done = 0, furthest = 0;

    for (u32 run = first_runs[segment]; run != NO_RUN; run = pool[run + RUN_NEXT]) {
        const u32 *tokens = pool + run + RUN_HEADER, count = pool[run + RUN_COUNT];
        u32 next = lane < count ? tokens[lane] : 0;
        for (u32 first = 0; first < count; first += WARP_LANES) {
            // A token for each lane. The next ones load meanwhile.
            const u32 token = next, ahead = first + WARP_LANES + lane;
            next = ahead < count ? tokens[ahead] : 0;
            const int end = warp_running_sum(int(u16(token))), size = __shfl_sync(WHOLE_WARP, end, WARP_LANES - 1);

            // A symbol for each lane.
            for (int step = 0; step < size; step += WARP_LANES) {
                const int at = step + lane;
                int owner = 0;
                for (int half = WARP_LANES / 2; half; half /= 2) {
                    if (__shfl_sync(WHOLE_WARP, end, owner + half - 1) <= at) owner += half;
                }
                const u32 own = __shfl_sync(WHOLE_WARP, token, owner);

                // Until it is known, a symbol that comes from this same step is ~lane of its source.
                int symbol = own >> 16;
                if (at < size && u16(own) > 1) {
                    const int source = done + at - symbol - 1;
                    furthest = min(furthest, source);
                    symbol = source < 0             ? MARKER | (source + HISTORY_BYTES)
                             : source < done + step ? out[source]
                                                    : ~(source - done - step);
                }
                while (__any_sync(WHOLE_WARP, symbol < 0)) {
                    const int copied = __shfl_sync(WHOLE_WARP, symbol, ~symbol % u32(WARP_LANES));
                    if (symbol < 0) symbol = copied;
                }
                if (at < size) out[done + at] = symbol;
                __syncwarp();
            }
            done += size;
        }
    }
    if (u32(-furthest) > history[segment]) *too_far = 1;
}
