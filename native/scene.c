/* Change detection: exposure, noise, moving cells, their blobs, and the background. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "api/scene.h"
#include "wide.h"

enum {
    PROBES_ACROSS = 15,
    PROBES = PROBES_ACROSS * PROBES_ACROSS,
    ABSORB_TICKS = 60, /* whatever lies still this long becomes background */
    REACH = 2,         /* moving cells this far apart join one blob */
    FEWEST_CELLS = 3,
    STRONGEST = 15,
};
static const float BLACK_LEVEL = 4; /* keeps the ratio of two dark pixels near 1 */
static const float DEVIATIONS_PER_MEDIAN = 1.4826f;
static const float BACKGROUND_RATE = 0.2f;

/* A 3x3 binomial filter, edges repeated. */
static void smooth(const uint8_t *picture, int width, int height, float *restrict out) {
    for (int y = 0; y < height; y++, out += width) {
        const uint8_t *row = picture + y * width;
        const uint8_t *above = y ? row - width : row, *below = y < height - 1 ? row + width : row;
#define COLUMN(x) (above[x] + 2 * row[x] + below[x])
        out[0] = (3 * COLUMN(0) + COLUMN(1)) / 16.f;
        for (int x = 1; x < width - 1; x++)
            out[x] = (COLUMN(x - 1) + 2 * COLUMN(x) + COLUMN(x + 1)) / 16.f;
        out[width - 1] = (COLUMN(width - 2) + 3 * COLUMN(width - 1)) / 16.f;
#undef COLUMN
    }
}

/* Hoare's selection; reorders `values`. */
static float median(float *values) {
    const int middle = PROBES / 2;
    for (int low = 0, high = PROBES - 1; low < high;) {
        float pivot = values[middle];
        int i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot) i++;
            while (values[j] > pivot) j--;
            if (i <= j) {
                float held = values[i];
                values[i++] = values[j];
                values[j--] = held;
            }
        }
        if (j < middle) low = i;
        if (middle < i) high = j;
    }
    return values[middle];
}

static void probe(const fw_scene *scene, const float *picture, float *values) {
    for (int row = 0; row < PROBES_ACROSS; row++) {
        const float *line = picture + (2 * row + 1) * scene->height / (2 * PROBES_ACROSS) * scene->width;
        for (int column = 0; column < PROBES_ACROSS; column++)
            *values++ = line[(2 * column + 1) * scene->width / (2 * PROBES_ACROSS)];
    }
}

/* The gain that brings a picture, of which `was` are probes, to the exposure of `now`. */
static float gain_to(const float *now, const float *was) {
    float ratios[PROBES];
    for (int i = 0; i < PROBES; i++) ratios[i] = (now[i] + BLACK_LEVEL) / (was[i] + BLACK_LEVEL);
    return median(ratios);
}

static inline float exposed(float level, float gain) {
    const float matched = level * gain + (gain - 1) * BLACK_LEVEL;
    return matched > 0 ? matched : 0;
}

typedef struct {
    float previous, background;
} gains;

static gains measure_light(fw_scene *scene) {
    float now[PROBES], before[PROBES], background[PROBES], total = 0;
    probe(scene, scene->current, now);
    probe(scene, scene->previous, before);
    probe(scene, scene->background, background);
    const gains gain = {gain_to(now, before), gain_to(now, background)};
    for (int i = 0; i < PROBES; i++) {
        before[i] = fabsf(now[i] - exposed(before[i], gain.previous));
        total += now[i];
    }
    scene->noise = DEVIATIONS_PER_MEDIAN * median(before);
    scene->brightness = total / PROBES;
    return gain;
}

/* Exposes one row of cells of `earlier` as `current` is, and sums the differences of each column. */
static void compare_band(const float *restrict current, float *restrict earlier, int width, float gain,
                         float *restrict sums) {
    for (int x = 0; x < width; x++) sums[x] = 0;
    for (int y = 0; y < FW_CELL; y++, current += width, earlier += width)
        for (int x = 0; x < width; x++) {
            earlier[x] = exposed(earlier[x], gain);
            sums[x] += fabsf(current[x] - earlier[x]);
        }
}

static float cell_mean(const float *sums) {
    return (sums[0] + sums[1] + sums[2] + sums[3]) / (FW_CELL * FW_CELL);
}

/* Marks the cells that moved and learns the background of the rest. Returns how many moved. */
static int compare_cells(fw_scene *scene, gains gain, int ticks) {
    /* Noise alone averages 0.8 deviations over a cell; the rest allows for codec and flicker. */
    const float threshold = 2 * scene->noise + 0.8f + 0.014f * scene->brightness;
    const int width = scene->width;
    float *change = scene->work, *novelty = change + width, *restrict rates = novelty + width;
    int cell = 0, moving = 0;
    for (int top = 0; top < scene->height * width; top += FW_CELL * width) {
        const float *restrict current = scene->current + top;
        float *previous = scene->previous + top, *restrict background = scene->background + top;
        compare_band(current, previous, width, gain.previous, change);
        compare_band(current, background, width, gain.background, novelty);
        for (int x = 0; x < width; x += FW_CELL, cell++) {
            const float strength = cell_mean(change + x) / threshold;
            int moved = strength < STRONGEST ? (int)strength : STRONGEST, age = 0;
            float rate = 0;
            if (scene->ignored[cell]) {
                for (int at = x; at < FW_CELL * width; at += width)
                    memcpy(previous + at, current + at, FW_CELL * sizeof(float));
                moved = 0, rate = 1;
            } else if (!moved && cell_mean(novelty + x) <= threshold)
                rate = BACKGROUND_RATE;
            else if (!moved && (age = scene->age[cell] + ticks) > ABSORB_TICKS)
                age = 0, rate = 1;
            for (int i = 0; i < FW_CELL; i++) rates[x + i] = rate;
            scene->moved[cell] = moved;
            scene->age[cell] = age;
            moving += moved > 0;
        }
        for (int row = 0; row < FW_CELL * width; row += width)
            for (int x = 0; x < width; x++)
                background[row + x] += rates[x] * (current[row + x] - background[row + x]);
    }
    return moving;
}

/* Floods from `seed`, clearing `waiting`. A cell is queued once, so `queue` cannot overflow. */
static int flood(int32_t *waiting, int32_t *queue, int columns, int rows, int seed) {
    int count = 1;
    queue[0] = seed;
    waiting[seed] = 0;
    for (int next = 0; next < count; next++) {
        const int x = queue[next] % columns, y = queue[next] / columns;
        for (int v = y < REACH ? 0 : y - REACH; v <= y + REACH && v < rows; v++)
            for (int u = x < REACH ? 0 : x - REACH; u <= x + REACH && u < columns; u++)
                if (waiting[v * columns + u]) {
                    waiting[v * columns + u] = 0;
                    queue[count++] = v * columns + u;
                }
    }
    return count;
}

/* Leaves out the cells that changed far less than the rest: shadows and reflections. */
static fw_blob box_round(const fw_scene *scene, const int32_t *cells, int count) {
    const int columns = scene->width / FW_CELL;
    int strongest = 0;
    for (int i = 0; i < count; i++)
        if (scene->moved[cells[i]] > strongest) strongest = scene->moved[cells[i]];
    fw_blob box = {scene->width, scene->height, 0, 0, 0};
    for (int i = 0; i < count; i++) {
        if (5 * scene->moved[cells[i]] < strongest) continue;
        const int x = cells[i] % columns * FW_CELL, y = cells[i] / columns * FW_CELL;
        if (x < box.left) box.left = x;
        if (x >= box.right) box.right = x + FW_CELL;
        if (y < box.top) box.top = y;
        if (y >= box.bottom) box.bottom = y + FW_CELL;
        box.cells++;
    }
    return box;
}

static int find_blobs(fw_scene *scene, fw_blob *blobs, int most) {
    const int columns = scene->width / FW_CELL, rows = scene->height / FW_CELL;
    int32_t *waiting = scene->scratch, *queue = waiting + columns * rows;
    int count = 0;
    for (int cell = 0; cell < columns * rows; cell++) waiting[cell] = scene->moved[cell];
    for (int cell = 0; cell < columns * rows; cell++) {
        if (!waiting[cell]) continue;
        const fw_blob blob = box_round(scene, queue, flood(waiting, queue, columns, rows, cell));
        if (blob.cells < FEWEST_CELLS) continue;
        int place = count;
        for (; place > 0 && blobs[place - 1].cells < blob.cells; place--)
            if (place < most) blobs[place] = blobs[place - 1];
        if (place < most) blobs[place] = blob;
        count += count < most;
    }
    return count;
}

ALSO_WIDE
int fw_scene_update(fw_scene *scene, const uint8_t *picture, int ticks, fw_blob *blobs, int most) {
    const int pixels = scene->width * scene->height, cells = pixels / (FW_CELL * FW_CELL);
    float *spare = scene->previous;
    scene->previous = scene->current;
    scene->current = spare;
    smooth(picture, scene->width, scene->height, scene->current);
    if (scene->started) {
        const float calm = scene->noise;
        const gains gain = measure_light(scene);
        /* When most probes change at once, the estimate of noise leaps with them. */
        const int leapt = scene->started > 1 && scene->noise > 3 * calm + 0.04f * scene->brightness + 1;
        scene->started = 2;
        if (!leapt && 5 * compare_cells(scene, gain, ticks) < 3 * cells)
            return find_blobs(scene, blobs, most);
    }
    memcpy(scene->previous, scene->current, pixels * sizeof(float));
    memcpy(scene->background, scene->current, pixels * sizeof(float));
    memset(scene->moved, 0, cells);
    memset(scene->age, 0, cells);
    scene->started = 1;
    return FW_UPHEAVAL;
}
