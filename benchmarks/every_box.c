/* Exhaustive search over one integral image, written so that its inner loop vectorises. */
#include <stdint.h>

int32_t every_box(const int32_t *cells, int width, int height, const int32_t *narrowest,
                  const int32_t *widest, int32_t *restrict integral, int32_t *restrict band) {
    const int stride = width + 1; /* the first row and column of `integral` are zeros */
    for (int y = 0; y < height; y++)
        for (int x = 0, sum = 0; x < width; x++)
            integral[(y + 1) * stride + x + 1] = integral[y * stride + x + 1] + (sum += cells[y * width + x]);
    int32_t best = 0;
    for (int top = 0; top < height; top++)
        for (int bottom = top + 1; bottom <= height; bottom++) {
            for (int x = 0; x < stride; x++)
                band[x] = integral[bottom * stride + x] - integral[top * stride + x];
            for (int wide = narrowest[bottom - top]; wide <= widest[bottom - top]; wide++)
                for (int left = 0; left + wide < stride; left++) {
                    const int32_t sum = band[left + wide] - band[left];
                    best = sum > best ? sum : best;
                }
        }
    return best;
}
