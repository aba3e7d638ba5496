/* Baseline Armv8.0: no dot product and no sqrdmlah, which a Pi 3, Zero 2 W or 4 would trap. */
#include "path.h"
#if defined(__aarch64__)
#include <arm_neon.h>

#define TARGET
#define VECTOR_BYTES 16

/* sqdmlal sums 2 * z * z up to INT32_MAX, half of which is MAX_DISTANCE. */
INLINE int32x4_t halved(int32x4_t doubled) { return vshrq_n_s32(doubled, 1); }

INLINE void score_tile(struct tile tile, int count) {
    for (int lane = 0; lane < FW_LANES; lane += 4) {
        int32x4_t low[TILE_ROWS] = {0}, high[TILE_ROWS] = {0};
        for (ptrdiff_t pair = 0; pair < tile.pairs; pair++) {
            const int16_t *table = tile.table + pair * PAIR_STRIDE + 2 * lane;
            const int16x8_t means = vld1q_s16(table), scales = vld1q_s16(table + SCALES);
            for (int row = 0; row < count; row++) {
                const int16x8_t x = vreinterpretq_s16_s32(vdupq_n_s32(pair_of(tile, row, pair)));
                const int16x8_t z = vqrdmulhq_s16(vqsubq_s16(x, means), scales);
                low[row] = vqdmlal_s16(low[row], vget_low_s16(z), vget_low_s16(z));
                high[row] = vqdmlal_high_s16(high[row], z, z);
            }
        }
        for (int row = 0; row < count; row++) {
            const int32x4_t both = vpaddq_s32(halved(low[row]), halved(high[row]));
            const int32x4_t sum = vminq_s32(both, vdupq_n_s32(MAX_DISTANCE));
            vst1q_s32(tile.out_q10 + row * tile.out_stride + lane,
                      vsubq_s32(vld1q_s32(tile.peaks_q10 + lane),
                                vshrq_n_s32(sum, FW_DISTANCE_SHIFT)));
        }
    }
}

#include "gmm_loops.h"
#include "viterbi_loops.h"

const struct fw_path fw_neon = {"neon", score_block, advance};
#endif
