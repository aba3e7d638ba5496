/* Running normalisation of sound features. Row by row, so the block size has no effect. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Zeroed at the start of a stream. */
typedef struct {
    float rows_seen; /* stops growing at the memory */
    float peak;
} fw_levels;

/* In place. `rows` is count x width; `mean` is width long; `heard` is count long. */
void fw_subtract_running_mean(fw_levels *state, float *mean, float *rows, const uint8_t *heard,
                              size_t count, size_t width, float memory_rows);

/* `levels` is count x bands of log power and `out` is count x bands x 2; `background` is bands long.
 * `range` and `silence` are in nats. */
void fw_contrast(fw_levels *state, float *background, const float *levels, float *out, size_t count,
                 size_t bands, float memory_rows, float range, float silence);
