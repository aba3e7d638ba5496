#include "api/sound_bands.h"

#include <string.h>

#include "wide.h"

/* One register of AVX2, or two of SSE2 or NEON. */
typedef float lanes __attribute__((vector_size(4 * FW_WINDOW_LANES), aligned(4), may_alias));

/* A real signal is transformed as a complex one of half the length: sample i is the real (even i)
 * or imaginary (odd i) part of point i / 2, and the points go in bit-reversed order. */
static void load(const struct fw_bands *b, const float *const from[], lanes *points) {
    memset(points, 0, 2 * b->half * sizeof(lanes));
    /* Taking off the first sample before the mean keeps a DC offset from costing precision. */
#define SAMPLES(i) \
    (lanes){from[0][i], from[1][i], from[2][i], from[3][i], from[4][i], from[5][i], from[6][i], from[7][i]}
    const lanes first = SAMPLES(0);
    lanes sum = {0};
    for (size_t i = 0; i < b->window; i++) {
        lanes sample = SAMPLES(i) - first;
        points[2 * b->reversed[i / 2] + i % 2] = sample;
        sum += sample;
    }
    const lanes mean = sum / (float)b->window;
    for (size_t i = 0; i < b->window; i++) {
        lanes *part = &points[2 * b->reversed[i / 2] + i % 2];
        *part = (*part - mean) * b->taper[i];
    }
}

/* Radix 2, in place. */
static void transform(const struct fw_bands *b, lanes *points) {
    const size_t half = b->half;
    for (size_t span = 1; span < half; span *= 2) {
        const float *turn = b->turns;
        for (size_t k = 0; k < span; k++, turn += 2 * (half / span)) {
            const float cosine = turn[0], sine = turn[1];
            for (size_t at = k; at < half; at += 2 * span) {
                lanes *even = points + 2 * at, *odd = even + 2 * span;
                const lanes even_real = even[0], even_imaginary = even[1];
                const lanes real = odd[0] * cosine - odd[1] * sine;
                const lanes imaginary = odd[0] * sine + odd[1] * cosine;
                even[0] = even_real + real;
                even[1] = even_imaginary + imaginary;
                odd[0] = even_real - real;
                odd[1] = even_imaginary - imaginary;
            }
        }
    }
}

/* Unpacks the real signal's spectrum. Its first and last bins lie outside every band. */
static void gather(const struct fw_bands *b, const lanes *points, lanes *triangles) {
    memset(triangles, 0, (b->bands + 2) * sizeof(lanes));
    for (size_t k = 1; k < b->half; k++) {
        const lanes *point = points + 2 * k, *mirror = points + 2 * (b->half - k);
        const float cosine = b->turns[2 * k], sine = b->turns[2 * k + 1];
        const lanes odd_real = point[1] + mirror[1], odd_imaginary = mirror[0] - point[0];
        const lanes real = point[0] + mirror[0] + odd_real * cosine - odd_imaginary * sine;
        const lanes imaginary = point[1] - mirror[1] + odd_real * sine + odd_imaginary * cosine;
        const lanes power = (real * real + imaginary * imaginary) * 0.25f;
        lanes *pair = triangles + b->lower[k];
        pair[0] += power * (1 - b->upper[k]);
        pair[1] += power * b->upper[k];
    }
}

ALSO_WIDE
void fw_band_power(const struct fw_bands *b, const float *sound, size_t count, float *power) {
    lanes *points = (lanes *)b->scratch, *triangles = points + 2 * b->half;
    for (size_t row = 0; row < count; row += FW_WINDOW_LANES) {
        const size_t used = count - row < FW_WINDOW_LANES ? count - row : FW_WINDOW_LANES;
        const float *from[FW_WINDOW_LANES];
        for (size_t lane = 0; lane < FW_WINDOW_LANES; lane++)
            from[lane] = sound + (row + (lane < used ? lane : 0)) * b->hop;
        load(b, from, points);
        transform(b, points);
        gather(b, points, triangles);
        for (size_t lane = 0; lane < used; lane++)
            for (size_t band = 0; band < b->bands; band++)
                power[(row + lane) * b->bands + band] = triangles[band + 1][lane];
    }
}
