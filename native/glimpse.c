/* A window on the scene, resampled to a fixed size, as flow and change. */
#include <math.h>
#include <stdint.h>

#include "api/scene.h"
#include "flow.h"
#include "wide.h"

/* The stretch of the picture under each output pixel, along one axis. Outside the picture, it is
   the pixel at the edge. */
typedef struct {
    int first, length;           /* of all the stretches together */
    float low[SIDE], high[SIDE]; /* from `first` */
    float inside[SIDE];          /* 1 or 0 */
} spans;

static spans spans_of(float centre, float side, int length) {
    const float step = side / SIDE, start = centre - side / 2;
    spans laid = {.first = (int)clamp(start, 0, length - 1)};
    for (int i = 0; i < SIDE; i++) {
        const float middle = start + (i + 0.5f) * step;
        const float low = clamp(start + i * step, laid.first, length - 1);
        laid.low[i] = low - laid.first;
        laid.high[i] = clamp(start + (i + 1) * step, low + 1, length) - laid.first;
        laid.inside[i] = middle >= 0 && middle <= length;
        if (laid.high[i] > laid.length) laid.length = (int)ceilf(laid.high[i]);
    }
    return laid;
}

/* Averages rows over each span, and writes them as columns, so that twice does both axes. */
static inline void shrink_and_turn(const float *rows, int stride, int length, const spans *along,
                                   float *restrict sums, float *restrict out) {
    for (int i = 0; i < SIDE; i++) {
        const float low = along->low[i], high = along->high[i], share = 1 / (high - low);
        for (int x = 0; x < length; x++) sums[x] = 0;
        for (int y = (int)low; y < high; y++) {
            const float weight = share * (clamp(y + 1, low, high) - clamp(y, low, high));
            for (int x = 0; x < length; x++) sums[x] += weight * rows[y * stride + x];
        }
        for (int x = 0; x < length; x++) out[x * SIDE + i] = sums[x];
    }
}

typedef struct {
    const fw_scene *scene;
    spans across, down;
} window;

/* `image` is as wide as the scene, and points at the window's corner. */
static void shrink(const window *w, const float *image, float *out) {
    const int width = w->scene->width;
    float *sums = w->scene->work + w->scene->height * width, *turned = sums + width;
    shrink_and_turn(image, width, w->across.length, &w->down, sums, turned);
    shrink_and_turn(turned, SIDE, SIDE, &w->across, sums, out);
}

/* From 0, for a difference that could be noise, towards 1 for a clear one. It grows more slowly
   where the picture is bright, so that a shadow stays fainter than whoever casts it. */
static void contrast(const window *w, const float *a, const float *b, float faintest, float *out) {
    float *restrict fine = w->scene->work;
    for (int y = 0; y < w->down.length; y++)
        for (int x = 0; x < w->across.length; x++) {
            const int i = y * w->scene->width + x;
            float excess = fabsf(a[i] - b[i]) - faintest;
            excess = excess > 0 ? excess : 0;
            fine[i] = excess / (excess + 1.5f * faintest + 1 + 0.04f * (a[i] + b[i]));
        }
    shrink(w, fine, out);
}

/* A person adds an outline; the place they left loses one. */
static void edges_gained(const window *w, const float *now, const float *background, float faintest,
                         float *out) {
    float *restrict fine = w->scene->work;
    const int width = w->scene->width, last = w->across.length - 1;
    for (int y = 0; y < w->down.length; y++) {
        const int up = y ? width : 0, down = y < w->down.length - 1 ? width : 0;
        fine[y * width] = fine[y * width + last] = 0;
        for (int i = y * width + 1; i < y * width + last; i++) {
#define SLOPE(image) (fabsf(image[i + 1] - image[i - 1]) + fabsf(image[i + down] - image[i - up]))
            const float is = SLOPE(now), was = SLOPE(background);
#undef SLOPE
            fine[i] = (is - was) / (is + was + 3 * faintest);
        }
    }
    shrink(w, fine, out);
}

static inline float squash(float value) { return value / (1 + fabsf(value)); }

ALSO_WIDE
void fw_glimpse(const fw_scene *scene, float x, float y, float side, int ticks, int8_t *planes) {
    const window w = {scene, spans_of(x, side, scene->width), spans_of(y, side, scene->height)};
    const int corner = w.down.first * scene->width + w.across.first;
    const float *now = scene->current + corner, *before = scene->previous + corner;
    const float *background = scene->background + corner;

    const float faintest = scene->noise + 0.5f + 0.012f * scene->brightness, speed = 1.2f / ticks;
    float small_now[AREA], small_before[AREA], out[FW_GLIMPSE_CHANNELS][AREA];
    shrink(&w, now, small_now);
    shrink(&w, before, small_before);
    flow(small_now, small_before, faintest * faintest / 2, out[0], out[1]);
    contrast(&w, now, before, faintest, out[2]);
    contrast(&w, now, background, 1.5f * faintest, out[3]);
    edges_gained(&w, now, background, faintest, out[4]);
    for (int i = 0; i < AREA; i++) {
        const float presence = out[2][i] + out[3][i], seen = presence / (presence + 0.02f);
        out[0][i] = seen * squash(speed * out[0][i]);
        out[1][i] = seen * squash(speed * out[1][i]);
        out[4][i] *= seen;
    }
    for (int channel = 0; channel < FW_GLIMPSE_CHANNELS; channel++)
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++) {
                const float shown = 127 * w.down.inside[row] * w.across.inside[column];
                *planes++ = (int8_t)(shown * out[channel][row * SIDE + column]);
            }
}
