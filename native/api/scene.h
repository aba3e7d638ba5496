/* What moves in the room, and a scale-free look at it. All buffers belong to the caller. */
#pragma once

enum { FW_CELL = 4, FW_GLIMPSE_SIDE = 32, FW_GLIMPSE_CHANNELS = 5, FW_UPHEAVAL = -1 };

/* Width and height are multiples of FW_CELL, 16 or more; a cell is FW_CELL pixels square. */
typedef struct {
    int width, height;
    float *current, *previous, *background; /* smoothed pictures, all at the current exposure */
    uint8_t *moved;                         /* a cell: how much, in thresholds */
    uint8_t *age;                           /* a cell: ticks spent still and unlike the background */
    uint8_t *ignored;                       /* a cell: not watched */
    int32_t *scratch;                       /* two a cell */
    float *work;                            /* height + FW_GLIMPSE_SIDE + 1 rows */
    float noise;                            /* deviation of a still pixel between two pictures */
    float brightness;
    int started;
} fw_scene;

/* A box in pixels round `cells` moving cells that lie close together. */
typedef struct {
    int left, top, right, bottom, cells;
} fw_blob;

/* Takes the next picture, `ticks` after the last. Returns how many blobs it wrote, largest first,
   or FW_UPHEAVAL if most of the view changed and the background was started again. */
int fw_scene_update(fw_scene *scene, const uint8_t *picture, int ticks, fw_blob *blobs, int most);

/* Describes the square of `side` pixels about (x, y) as FW_GLIMPSE_CHANNELS planes: flow right,
   flow down, change since the last picture, change from the background, and edges gained (+) or
   lost (-) against the background. None shows the room itself, so no model can learn its rug. */
void fw_glimpse(const fw_scene *scene, float x, float y, float side, int ticks, int8_t *planes);
