#include "api/boxes.h"

#include <stddef.h>

enum { LEFT, TOP, RIGHT, BOTTOM, OPPOSITE = RIGHT - LEFT };

static inline int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

static void integrate(const struct fw_box_map *map) {
    const ptrdiff_t width = map->width, stride = width + 1;
    for (ptrdiff_t x = 0; x < stride; x++) map->gains[x] = map->sums[x] = 0;
    for (ptrdiff_t y = 0; y < map->height; y++) {
        const int32_t *cells = map->cells + y * width;
        int32_t *gains = map->gains + (y + 1) * stride, *sums = map->sums + (y + 1) * stride;
        int32_t gain = gains[0] = 0, sum = sums[0] = 0;
        for (ptrdiff_t x = 0; x < width; x++) {
            gains[x + 1] = gains[x + 1 - stride] + (gain += larger(cells[x], 0));
            sums[x + 1] = sums[x + 1 - stride] + (sum += cells[x]);
        }
    }
}

static inline int32_t sum_in(const int32_t *integral, ptrdiff_t stride, int left, int top, int right,
                             int bottom) {
    const int32_t *above = integral + top * stride, *below = integral + bottom * stride;
    return (below[right] - below[left]) - (above[right] - above[left]);
}

/* The largest sum along the band between two lines of an integral image, from a place that the
 * set allows the edge `first` to a place that it allows the opposite edge. */
static inline int32_t best_run(const int32_t *near, const int32_t *far, ptrdiff_t step,
                               const struct fw_box_set *set, int first) {
    const int earliest_end = set->low[first + OPPOSITE];
    int32_t least = INT32_MAX, best = INT32_MIN;
    ptrdiff_t at = set->low[first];
    for (; at <= set->high[first]; at++) {
        const int32_t sum = far[at * step] - near[at * step];
        least = smaller(least, sum);
        if (at >= earliest_end) best = larger(best, sum - least);
    }
    for (at = larger((int32_t)at, earliest_end); at <= set->high[first + OPPOSITE]; at++)
        best = larger(best, far[at * step] - near[at * step] - least);
    return best;
}

/* Equation 3.21 counts every gain between the smallest box and the largest. This counts them only
 * in the four corners: along the smallest box's columns and rows, the best edges are known. */
static inline int32_t bound_of(const struct fw_box_map *map, const struct fw_box_set *set) {
    const ptrdiff_t stride = map->width + 1;
    const int16_t *low = set->low, *high = set->high;
    const int left = high[LEFT], right = larger(low[RIGHT], left);
    const int top = high[TOP], bottom = larger(low[BOTTOM], top);
    const int32_t *sums = map->sums, *gains = map->gains;
    const int32_t columns = best_run(sums + left, sums + right, stride, set, TOP);
    const int32_t rows = best_run(sums + top * stride, sums + bottom * stride, 1, set, LEFT);
    const int32_t corners = sum_in(gains, stride, low[LEFT], low[TOP], left, top) +
                            sum_in(gains, stride, right, low[TOP], high[RIGHT], top) +
                            sum_in(gains, stride, low[LEFT], bottom, left, high[BOTTOM]) +
                            sum_in(gains, stride, right, bottom, high[RIGHT], high[BOTTOM]);
    return columns - sum_in(sums, stride, left, top, right, bottom) + rows + corners;
}

/* Trims edges that no allowed box has, and sets the bound: 0 if it finds that none is allowed. */
static inline struct fw_box_set bounded(const struct fw_box_map *map, struct fw_box_set set) {
    int16_t *low = set.low, *high = set.high;
    const int widest = map->widest[larger(high[BOTTOM] - low[TOP], 0)];
    const int narrowest = map->narrowest[larger(low[BOTTOM] - high[TOP], 0)];
    set.bound = 0;
    if (larger(narrowest, low[RIGHT] - high[LEFT]) > smaller(widest, high[RIGHT] - low[LEFT]))
        return set;
    low[LEFT] = (int16_t)larger(low[LEFT], low[RIGHT] - widest);
    high[LEFT] = (int16_t)smaller(high[LEFT], high[RIGHT] - narrowest);
    low[RIGHT] = (int16_t)larger(low[RIGHT], low[LEFT] + narrowest);
    high[RIGHT] = (int16_t)smaller(high[RIGHT], high[LEFT] + widest);
    high[TOP] = (int16_t)smaller(high[TOP], high[BOTTOM] - 1);
    set.bound = bound_of(map, &set);
    return set;
}

/* The queue is a binary heap with the highest bound first. */
static inline void push(struct fw_box_set *queue, int count, struct fw_box_set set) {
    int at = count;
    for (; at && queue[(at - 1) / 2].bound < set.bound; at = (at - 1) / 2)
        queue[at] = queue[(at - 1) / 2];
    queue[at] = set;
}

/* Takes the first set out and puts `set` in. */
static inline struct fw_box_set exchange(struct fw_box_set *queue, int count, struct fw_box_set set) {
    const struct fw_box_set first = queue[0];
    int at = 0;
    for (int child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && queue[child + 1].bound > queue[child].bound;
        if (queue[child].bound <= set.bound) break;
        queue[at] = queue[child];
    }
    queue[at] = set;
    return first;
}

int32_t fw_box_branch(const struct fw_box_map *map, struct fw_box_set *queue, int32_t budget,
                      struct fw_box *best) {
    integrate(map);
    *best = (struct fw_box){0};
    const int16_t width = (int16_t)map->width, height = (int16_t)map->height;
    struct fw_box_set set = bounded(map, (struct fw_box_set){.high = {width, height, width, height}});
    int count = 0, splits = 0;
    for (; set.bound > 0; splits++) {
        int edge = 0;
        for (int other = 1; other < 4; other++)
            if (set.high[other] - set.low[other] > set.high[edge] - set.low[edge]) edge = other;
        if (set.low[edge] == set.high[edge]) {
            const int16_t *at = set.low;
            *best = (struct fw_box){at[LEFT], at[TOP], at[RIGHT], at[BOTTOM], set.bound};
            break;
        }
        if (splits == budget) return -1;
        struct fw_box_set lower = set, upper = set;
        lower.high[edge] = (int16_t)((set.low[edge] + set.high[edge]) / 2);
        upper.low[edge] = (int16_t)(lower.high[edge] + 1);
        lower = bounded(map, lower), upper = bounded(map, upper);
        const struct fw_box_set worse = lower.bound < upper.bound ? lower : upper;
        set = lower.bound < upper.bound ? upper : lower;
        if (worse.bound > 0) push(queue, count++, worse);
        /* Of equal bounds the newest goes on, so that a blank area is crossed in one dive. */
        if (count && queue[0].bound > set.bound) set = exchange(queue, count, set);
    }
    return splits;
}

/* The best box between two rows. `starts` holds the left edges that are in reach and that no
 * later one beats, so their sums rise from first to last. */
static void scan_band(const struct fw_box_map *map, int top, int bottom, int32_t *starts,
                      struct fw_box *best) {
    const ptrdiff_t stride = map->width + 1;
    const int32_t *above = map->sums + top * stride, *below = map->sums + bottom * stride;
    const int narrowest = map->narrowest[bottom - top], widest = map->widest[bottom - top];
    int first = 0, end = 0;
    for (int right = narrowest; narrowest <= widest && right <= map->width; right++) {
        const int newest = right - narrowest;
        const int32_t before = below[newest] - above[newest];
        while (end > first && below[starts[end - 1]] - above[starts[end - 1]] >= before) end--;
        starts[end++] = newest;
        first += starts[first] < right - widest;
        const int left = starts[first];
        const int32_t sum = (below[right] - above[right]) - (below[left] - above[left]);
        if (sum > best->sum) *best = (struct fw_box){left, top, right, bottom, sum};
    }
}

void fw_box_scan(const struct fw_box_map *map, int32_t *starts, struct fw_box *best) {
    integrate(map);
    *best = (struct fw_box){0};
    for (int top = 0; top < map->height; top++)
        for (int bottom = top + 1; bottom <= map->height; bottom++)
            scan_band(map, top, bottom, starts, best);
}
