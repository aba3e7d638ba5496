/* Dense optical flow between two small square images: Lucas-Kanade on a pyramid of three. */
#include "api/scene.h"

enum { SIDE = FW_GLIMPSE_SIDE, AREA = SIDE * SIDE };
enum { XX, XY, YY, XT, YT, MOMENTS };

static inline float clamp(float value, float least, float most) {
    value = value > least ? value : least;
    return value < most ? value : most;
}

/* Where a bilinear sample falls along one axis; beyond the picture it takes the edge. */
typedef struct {
    int at;
    float beyond;
} tap;

static inline tap tap_at(float position, int length) {
    position = clamp(position, 0, length - 1.001f);
    return (tap){(int)position, position - (int)position};
}

static inline float sample(const float *image, int stride, tap x, tap y) {
    const float *corner = image + y.at * stride + x.at;
    const float upper = corner[0] + x.beyond * (corner[1] - corner[0]);
    const float lower = corner[stride] + x.beyond * (corner[stride + 1] - corner[stride]);
    return upper + y.beyond * (lower - upper);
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
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
            const int i = y * side + x;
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

/* Takes flow to twice the `side`, bilinearly and in the finer pixels. */
static inline void enlarge(const float *flow, int side, float *restrict out) {
    for (int y = 0; y < 2 * side; y++) {
        const int next = y / 2 + (y % 2 ? y < 2 * side - 1 : -(y > 0));
        float padded[SIDE / 2 + 2], *row = padded + 1;
        for (int x = 0; x < side; x++) row[x] = 3 * flow[y / 2 * side + x] + flow[next * side + x];
        row[-1] = row[0], row[side] = row[side - 1];
        for (int x = 0; x < side; x++) {
            out[2 * (y * side + x)] = (3 * row[x] + row[x - 1]) / 8;
            out[2 * (y * side + x) + 1] = (3 * row[x] + row[x + 1]) / 8;
        }
    }
}

/* How far each pixel of `now` has come, across (u) and down (v), since `before`. */
static void flow(const float *now, const float *before, float damping, float *u, float *v) {
    struct {
        float now[AREA / 4], before[AREA / 4], u[AREA / 4], v[AREA / 4];
    } half, quarter = {0};
    halve(now, SIDE / 2, half.now);
    halve(before, SIDE / 2, half.before);
    halve(half.now, SIDE / 4, quarter.now);
    halve(half.before, SIDE / 4, quarter.before);
    for (int pass = 0; pass < 2; pass++)
        refine(quarter.now, quarter.before, SIDE / 4, damping, quarter.u, quarter.v);
    enlarge(quarter.u, SIDE / 4, half.u);
    enlarge(quarter.v, SIDE / 4, half.v);
    for (int pass = 0; pass < 2; pass++)
        refine(half.now, half.before, SIDE / 2, damping, half.u, half.v);
    enlarge(half.u, SIDE / 2, u);
    enlarge(half.v, SIDE / 2, v);
    refine(now, before, SIDE, damping, u, v);
}
