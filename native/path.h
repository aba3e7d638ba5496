/* What each path_*.c provides. It defines TARGET, VECTOR_BYTES and score_tile, then includes the
 * shared loops, which the compiler vectorises for that target. */
#pragma once
#include <stddef.h>
#include <string.h>

#include "api/gmm.h"
#include "api/paths.h"
#include "api/viterbi.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    /* Rows scored together, so that each load of the table serves several. */
    TILE_ROWS = 5,
    /* The int16 values in a group's table for one pair of dimensions: means, then scales. */
    PAIR_STRIDE = 4 * FW_LANES,
    SCALES = 2 * FW_LANES,
    /* No z * z is negative, so a saturating sum comes to the same in any order. */
    MAX_DISTANCE = (1 << 30) - 1,
    /* The choice of a state that no arc reaches. */
    NO_ARC = -1,
};

/* One group of Gaussians against up to TILE_ROWS rows. */
struct tile {
    const int16_t *table;
    const int32_t *peaks_q10;
    const int16_t *rows;
    int32_t *out_q10;
    ptrdiff_t pairs, out_stride;
};

INLINE int32_t pair_of(struct tile tile, int row, ptrdiff_t pair) {
    int32_t both;
    memcpy(&both, tile.rows + 2 * (row * tile.pairs + pair), sizeof both);
    return both;
}

INLINE int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
INLINE int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

INLINE int32_t largest(const int32_t *values, int count) {
    int32_t most = INT32_MIN;
    for (int i = 0; i < count; i++) most = larger(most, values[i]);
    return most;
}

struct fw_path {
    const char *name;
    void (*score_block)(const struct fw_gmm *, const float *, int, int32_t *, float *);
    void (*advance)(struct fw_viterbi *, const int32_t *const *, const int32_t *, int, int);
};

extern const struct fw_path fw_portable, fw_avx2, fw_avx512, fw_neon;
