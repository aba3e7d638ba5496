/* A window on the scene, resampled to a fixed size, as flow and change. */
#include <math.h>
#include <stdint.h>

#include "api/scene.h"

enum { SIDE = FW_GLIMPSE_SIDE, FINE = 2 * SIDE, COARSE = SIDE / 2, AREA = SIDE * SIDE };
enum { XX, XY, YY, XT, YT, MOMENTS };

/* Where a bilinear sample falls along one axis; beyond the picture it takes the edge. */
typedef struct {
    int at;
    float beyond;
} tap;

static inline tap tap_at(float position, int length) {
    const float last = length - 1.001f;
    position = position > 0 ? position : 0;
    position = position < last ? position : last;
    return (tap){(int)position, position - (int)position};
}

static inline float sample(const float *image, int stride, tap x, tap y) {
    const float *corner = image + y.at * stride + x.at;
    const float upper = corner[0] + x.beyond * (corner[1] - corner[0]);
    const float lower = corner[stride] + x.beyond * (corner[stride + 1] - corner[stride]);
    return upper + y.beyond * (lower - upper);
}

/* Fills `taps`, and `inside` with whether each of the SIDE output positions is in the picture. */
static void lay_taps(float centre, float side, int length, tap *taps, float *inside) {
    const float step = side / FINE, first = centre - side / 2;
    for (int i = 0; i < FINE; i++) taps[i] = tap_at(first + (i + 0.5f) * step - 0.5f, length);
    for (int i = 0; i < SIDE; i++) {
        const float position = first + (2 * i + 1) * step;
        inside[i] = position >= 0 && position <= length;
    }
}

static void crop(const float *picture, int stride, const tap *xs, const tap *ys, float *out) {
    for (int y = 0; y < FINE; y++)
        for (int x = 0; x < FINE; x++) *out++ = sample(picture, stride, xs[x], ys[y]);
}

static inline void halve(const float *image, int side, float *restrict out) {
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
            const float *corner = image + 4 * y * side + 2 * x;
            out[y * side + x] = (corner[0] + corner[1] + corner[2 * side] + corner[2 * side + 1]) / 4;
        }
}

/* Central differences; zero on the border. */
static inline void slopes(const float *image, int side, float *restrict dx, float *restrict dy) {
    for (int i = side; i < side * side - side; i++) {
        dx[i] = (image[i + 1] - image[i - 1]) / 2;
        dy[i] = (image[i + side] - image[i - side]) / 2;
    }
    for (int i = 0; i < side; i++) {
        const int border[] = {i, side * side - 1 - i, i * side, i * side + side - 1};
        for (int b = 0; b < 4; b++) dx[border[b]] = dy[border[b]] = 0;
    }
}

/* A 5x5 binomial filter in place. Rows run into each other, which the zero border makes slight. */
static inline void pool(float *plane, int side) {
    float padded[AREA + 4 * SIDE];
    const int area = side * side;
    for (int step = 1; step <= side; step += side - 1) {
        float *middle = padded + 2 * step;
        for (int i = 0; i < 2 * step; i++) padded[i] = middle[area + i] = 0;
        for (int i = 0; i < area; i++) middle[i] = plane[i];
        for (int i = 0; i < area; i++)
            plane[i] = (middle[i - 2 * step] + middle[i + 2 * step] +
                        4 * (middle[i - step] + middle[i + step]) + 6 * middle[i]) / 16;
    }
}

/* One Lucas-Kanade step. `damping` holds the flow where it is wherever there is no texture. */
static inline void refine(const float *now, const float *before, int side, float damping, float *u,
                          float *v) {
    float mean[AREA], change[AREA], dx[AREA], dy[AREA], moments[MOMENTS][AREA];
    const int area = side * side;
    for (int y = 0, i = 0; y < side; y++)
        for (int x = 0; x < side; x++, i++) {
            const float was = sample(before, side, tap_at(x - u[i], side), tap_at(y - v[i], side));
            mean[i] = (now[i] + was) / 2;
            change[i] = was - now[i];
        }
    slopes(mean, side, dx, dy);
    for (int i = 0; i < area; i++) {
        /* Solving for the whole flow, not a correction, lets neighbours steady each other. */
        const float whole = change[i] + dx[i] * u[i] + dy[i] * v[i];
        moments[XX][i] = dx[i] * dx[i];
        moments[XY][i] = dx[i] * dy[i];
        moments[YY][i] = dy[i] * dy[i];
        moments[XT][i] = dx[i] * whole;
        moments[YT][i] = dy[i] * whole;
    }
    for (int moment = 0; moment < MOMENTS; moment++) pool(moments[moment], side);
    for (int i = 0; i < area; i++) {
        const float hold = damping + 0.02f * (moments[XX][i] + moments[YY][i]);
        const float xx = moments[XX][i] + hold, yy = moments[YY][i] + hold, xy = moments[XY][i];
        const float xt = moments[XT][i] + hold * u[i], yt = moments[YT][i] + hold * v[i];
        const float inverse = 1 / (xx * yy - xy * xy); /* xy * xy <= XX * YY, and hold > 0 */
        u[i] = (yy * xt - xy * yt) * inverse;
        v[i] = (xx * yt - xy * xt) * inverse;
    }
}

static void flow(const float *now, const float *before, float damping, float *u, float *v) {
    float small_now[COARSE * COARSE], small_before[COARSE * COARSE];
    float small_u[COARSE * COARSE] = {0}, small_v[COARSE * COARSE] = {0};
    halve(now, COARSE, small_now);
    halve(before, COARSE, small_before);
    for (int pass = 0; pass < 3; pass++)
        refine(small_now, small_before, COARSE, damping, small_u, small_v);
    for (int y = 0, i = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++, i++) {
            const tap across = tap_at(x / 2.f - 0.25f, COARSE), down = tap_at(y / 2.f - 0.25f, COARSE);
            u[i] = 2 * sample(small_u, COARSE, across, down);
            v[i] = 2 * sample(small_v, COARSE, across, down);
        }
    refine(now, before, SIDE, damping, u, v);
}

/* From 0, for a difference that could be noise, towards 1 for a clear one, whatever its contrast. */
static void contrast(const float *a, const float *b, float faintest, float *out) {
    float fine[FINE * FINE];
    for (int i = 0; i < FINE * FINE; i++) {
        float excess = fabsf(a[i] - b[i]) - faintest;
        excess = (excess + fabsf(excess)) / 2;
        fine[i] = excess / (excess + 2 * faintest + 1);
    }
    halve(fine, SIDE, out);
}

/* A person adds an outline; the place they left loses one. */
static void edges_gained(const float *now, const float *background, float faintest, float *out) {
    float dx[2][FINE * FINE], dy[2][FINE * FINE], fine[FINE * FINE];
    slopes(now, FINE, dx[0], dy[0]);
    slopes(background, FINE, dx[1], dy[1]);
    for (int i = 0; i < FINE * FINE; i++) {
        const float is = fabsf(dx[0][i]) + fabsf(dy[0][i]), was = fabsf(dx[1][i]) + fabsf(dy[1][i]);
        fine[i] = (is - was) / (is + was + 2 * faintest);
    }
    halve(fine, SIDE, out);
}

static inline float squash(float value) { return value / (1 + fabsf(value)); }

void fw_glimpse(const fw_scene *scene, float x, float y, float side, int ticks, int8_t *planes) {
    tap xs[FINE], ys[FINE];
    float in_x[SIDE], in_y[SIDE], now[FINE * FINE], before[FINE * FINE], background[FINE * FINE];
    lay_taps(x, side, scene->width, xs, in_x);
    lay_taps(y, side, scene->height, ys, in_y);
    crop(scene->current, scene->width, xs, ys, now);
    crop(scene->previous, scene->width, xs, ys, before);
    crop(scene->background, scene->width, xs, ys, background);

    const float faintest = scene->noise + 0.5f + 0.012f * scene->brightness;
    float small_now[AREA], small_before[AREA], out[FW_GLIMPSE_CHANNELS][AREA];
    halve(now, SIDE, small_now);
    halve(before, SIDE, small_before);
    flow(small_now, small_before, faintest * faintest / 2, out[0], out[1]);
    contrast(now, before, faintest, out[2]);
    contrast(now, background, 1.5f * faintest, out[3]);
    edges_gained(now, background, faintest, out[4]);
    for (int i = 0; i < AREA; i++) {
        const float presence = out[2][i] + out[3][i], seen = presence / (presence + 0.05f);
        out[0][i] = seen * squash(1.5f * out[0][i] / ticks);
        out[1][i] = seen * squash(1.5f * out[1][i] / ticks);
        out[4][i] *= seen;
    }
    for (int channel = 0; channel < FW_GLIMPSE_CHANNELS; channel++)
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++)
                *planes++ = (int8_t)(127 * out[channel][row * SIDE + column] * in_y[row] * in_x[column]);
}
