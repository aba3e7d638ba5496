/* Power in mel bands of overlapping windows. Eight windows are transformed at once, one a lane. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define FW_WINDOW_LANES 8

struct fw_bands {
    size_t window, hop, bands;
    size_t half;             /* half the FFT's size, which is a power of two and at least `window` */
    const float *taper;      /* window */
    const int32_t *reversed; /* half: each index with its bits reversed */
    const float *turns;      /* half pairs: the cosine and sine of -pi k / half */
    /* Bin k is shared between triangles lower[k] and lower[k] + 1, the second getting upper[k].
     * Triangles 0 and bands + 1 collect what lies outside the bands. */
    const int32_t *lower;
    const float *upper;
    float *scratch; /* (2 half + bands + 2) x FW_WINDOW_LANES */
};

/* `sound` holds `count` windows, `hop` apart; `power` is count x bands. Each window loses its mean. */
void fw_band_power(const struct fw_bands *bands, const float *sound, size_t count, float *power);
