/* The box with the largest sum in a map of contributions (Zhuang 2011, 3.4). */
#pragma once
#include <stdint.h>

#define FW_MAX_MAP_SIDE 32766

struct fw_box_map {
    int32_t width, height; /* 0 to FW_MAX_MAP_SIDE */
    const int32_t *cells;  /* [height][width]; their absolute values add up to under 2^30 */
    /* The widths allowed at each height from 0 to `height`. Neither table ever falls, and no
     * narrowest is under 1. Widest is 0 at a height that is not allowed, as 0 must be. */
    const int32_t *narrowest, *widest;
    /* Scratch, [height + 1][width + 1]: integral images of the positive cells, and of all. */
    int32_t *gains, *sums;
};

/* Columns from `left` up to `right`. All zeros if no box has a sum above zero. */
struct fw_box {
    int32_t left, top, right, bottom, sum;
};

/* Every box whose left, top, right and bottom each lie from `low` to `high`. */
struct fw_box_set {
    int32_t bound;
    int16_t low[4], high[4];
};

/* Branch and bound, with room for `budget` + 1 sets. Returns how many sets it split, or -1 if
 * `budget` were too few. */
int32_t fw_box_branch(const struct fw_box_map *map, struct fw_box_set *queue, int32_t budget,
                      struct fw_box *best);

/* The same sum by a maximum-subarray scan, in height^2 x width steps whatever the map holds.
 * `starts` is scratch: [width + 1]. */
void fw_box_scan(const struct fw_box_map *map, int32_t *starts, struct fw_box *best);
