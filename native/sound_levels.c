#include "api/sound_levels.h"

/* The peak sinks by this much (10 dB) in each memory. */
#define PEAK_DECAY_NATS 2.3f
/* The background sinks this many times faster than it rises, so it stays under passing sounds. */
#define BACKGROUND_SINK 5.0f

static float larger(float a, float b) { return a > b ? a : b; }
static float smaller(float a, float b) { return a < b ? a : b; }

/* The weight of the next row: a plain average at first, then an exponential one. */
static float next_weight(fw_levels *state, float memory_rows) {
    state->rows_seen = smaller(state->rows_seen + 1, memory_rows);
    return 1 / state->rows_seen;
}

void fw_subtract_running_mean(fw_levels *state, float *mean, float *rows, const uint8_t *heard,
                              size_t count, size_t width, float memory_rows) {
    for (size_t row = 0; row < count; row++, rows += width) {
        float weight = heard[row] ? next_weight(state, memory_rows) : 0;
        for (size_t column = 0; column < width; column++) {
            mean[column] += weight * (rows[column] - mean[column]);
            rows[column] = heard[row] ? rows[column] - mean[column] : 0;
        }
    }
}

void fw_contrast(fw_levels *state, float *background, const float *levels, float *out, size_t count,
                 size_t bands, float memory_rows, float range, float silence) {
    const float scale = 1 / range;
    for (size_t row = 0; row < count; row++, levels += bands, out += 2 * bands) {
        float peak = silence;
        if (state->rows_seen > 0) peak = larger(peak, state->peak - PEAK_DECAY_NATS / memory_rows);
        for (size_t band = 0; band < bands; band++) peak = larger(peak, levels[band]);
        state->peak = peak;

        const float floor = peak - range;
        const float rising = next_weight(state, memory_rows);
        const float sinking = smaller(larger(rising, BACKGROUND_SINK / memory_rows), 1);
        for (size_t band = 0; band < bands; band++) {
            float level = larger(levels[band], floor);
            float usual = larger(background[band], floor);
            float rise = level - usual;
            background[band] = usual + rise * (rise > 0 ? rising : sinking);
            out[2 * band] = (level - floor) * scale;
            out[2 * band + 1] = (level - background[band]) * scale;
        }
    }
}
