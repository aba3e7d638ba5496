/* Baseline Armv8.0: no dot product and no sqrdmlah, which a Pi 3, Zero 2 W or 4 would trap. */
#include "path.h"
#if defined(__aarch64__)
#include <arm_neon.h>

#define TARGET
#define VECTOR_BYTES 16

/* Four Gaussians' sums of 2 * z * z, each dimension of a pair apart. They saturate at INT32_MAX,
 * half of which is MAX_DISTANCE. */
struct sums {
    int32x4_t low, high;
};

INLINE struct sums added(struct sums sums, int16x8_t x, const int16_t *table) {
    const int16x8_t z = vqrdmulhq_s16(vqsubq_s16(x, vld1q_s16(table)), vld1q_s16(table + SCALES));
    return (struct sums){vqdmlal_s16(sums.low, vget_low_s16(z), vget_low_s16(z)),
                         vqdmlal_high_s16(sums.high, z, z)};
}

INLINE void store_scores(int32_t *out, const int32_t *peaks, struct sums sums) {
    const int32x4_t both = vpaddq_s32(vshrq_n_s32(sums.low, 1), vshrq_n_s32(sums.high, 1));
    const int32x4_t distance = vminq_s32(both, vdupq_n_s32(MAX_DISTANCE));
    vst1q_s32(out, vsubq_s32(vld1q_s32(peaks), vshrq_n_s32(distance, FW_DISTANCE_SHIFT)));
}

INLINE void score_tile(struct tile tile, int count) {
    for (int lane = 0; lane < FW_LANES; lane += 8) {
        struct sums first[TILE_ROWS] = {0}, second[TILE_ROWS] = {0};
        for (ptrdiff_t pair = 0; pair < tile.pairs; pair++) {
            const int16_t *table = tile.table + pair * PAIR_STRIDE + 2 * lane;
            for (int row = 0; row < count; row++) {
                const int16x8_t x = vreinterpretq_s16_s32(vdupq_n_s32(pair_of(tile, row, pair)));
                first[row] = added(first[row], x, table);
                second[row] = added(second[row], x, table + 8);
            }
        }
        for (int row = 0; row < count; row++) {
            int32_t *out = tile.out_q10 + row * tile.out_stride + lane;
            store_scores(out, tile.peaks_q10 + lane, first[row]);
            store_scores(out + 4, tile.peaks_q10 + lane + 4, second[row]);
        }
    }
}

#include "gmm_loops.h"
#include "viterbi_loops.h"

const struct fw_path fw_neon = {"neon", score_block, advance};
#endif
