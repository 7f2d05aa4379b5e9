// map_tiles: the same result as map, where some inputs are transposed.
//
// Work:     a group takes a tile of GK_THREADS * GK_U elements from the last two axes. It reads the
//           GK_TRANSPOSED inputs down the columns into group memory, then computes along the rows.
// Requires: GK_NDIM >= 2. Both sides of a tile are powers of two, GK_THREADS at most. An output
//           overlaps an input only if they are the same view.
// Keep:     a column of the tile has an odd length in group memory, which avoids bank conflicts.
// Cost:     each operand moves once, in whole lines; bound by memory bandwidth.
#include "portable/map/index.h"

typedef struct {
    gk_layout layout;
    gk_axis across, down;  // the tiles along the last axis, and along the one before it
    i64 row_shift, column_shift;  // log2 of a tile's rows and columns
    i64 sector_mask;  // the elements of the first output in a sector of memory, less one
} gk_tiles;

#define GK_ROW (GK_NDIM - 2)
#define GK_COLUMN (GK_NDIM - 1)
#define GK_AT(k, access, row, column)                                                   \
    p##k[base##k + (gk_offset)(row) * (gk_offset)job.layout.stride[k][GK_ROW] +       \
         (gk_offset)(column) * ((access) == GK_UNIT ? 1 : (gk_offset)job.layout.stride[k][GK_COLUMN])]

#define GK_DECLARE_TILE(k, T, access, bits) \
    GK_SHARED T tile##k[(access) == GK_TRANSPOSED ? GK_THREADS * (GK_U + 1) : 1];
#define GK_FIND_BASE(k, T, access, bits) \
    gk_offset base##k = 0;             \
    GK_ADVANCE(base##k, job.layout, k, at, 0, GK_NDIM, -1, access)
#define GK_DECLARE_ALL(k, T, access, bits) T y##k[GK_U];
#define GK_READ_TRANSPOSED(k, T, access, bits) \
    if ((access) == GK_TRANSPOSED) y##k[u] = GK_AT(k, access, min(row, last_row), min(column, last_column));
#define GK_KEEP_TRANSPOSED(k, T, access, bits) \
    if ((access) == GK_TRANSPOSED) tile##k[column * (rows + 1) + row] = y##k[u];
#define GK_DECLARE_BATCH(k, T, access, bits) T x##k[GK_BATCH];
#define GK_LOAD_BATCH(k, T, access, bits)                                  \
    if ((access) == GK_TRANSPOSED) x##k[b] = tile##k[column * (rows + 1) + row]; \
    else x##k[b] = GK_AT(k, access, min(row, last_row), min(column, last_column));
#define GK_STORE_BATCH(k, T, access, bits) GK_AT(k, access, row, column) = x##k[b];
#define GK_IN_BATCH(k) x##k[b]

GK_KERNEL(GK_THREADS) gk_map_tiles(
    GK_OUTPUTS(GK_TAKE_OUTPUT) GK_INPUTS(GK_TAKE_INPUT) GK_SCALARS(GK_TAKE_SCALAR) gk_tiles job
) {
    GK_INPUTS(GK_DECLARE_TILE)
    GK_OUTPUTS(GK_BIND_OUTPUT)
    GK_INPUTS(GK_BIND_INPUT)
    const u32 row_shift = (u32)job.row_shift, column_shift = (u32)job.column_shift;
    const u32 rows = 1u << row_shift, columns = 1u << column_shift;

    gk_index at[GK_NDIM];
    const gk_index band = gk_quotient(GK_GROUP, job.across), matrix = gk_quotient(band, job.down);
    if (GK_NDIM > 2) GK_UNRAVEL(job.layout, at, 0, GK_ROW, matrix);
    at[GK_ROW] = (band - matrix * (gk_index)job.down.extent) << row_shift;
    at[GK_COLUMN] = (GK_GROUP - band * (gk_index)job.across.extent) << column_shift;
    const u32 last_row = min((gk_index)job.layout.axis[GK_ROW].extent - at[GK_ROW], (gk_index)rows) - 1;
    const u32 last_column =
        min((gk_index)job.layout.axis[GK_COLUMN].extent - at[GK_COLUMN], (gk_index)columns) - 1;
    GK_OUTPUTS(GK_FIND_BASE)
    GK_INPUTS(GK_FIND_BASE)

    {
        const u32 row = GK_THREAD & (rows - 1);
        GK_INPUTS(GK_DECLARE_ALL)
        GK_UNROLL for (int u = 0; u < GK_U; ++u) {
            const u32 column = (GK_THREAD >> row_shift) + u * (GK_THREADS >> row_shift);
            GK_INPUTS(GK_READ_TRANSPOSED)
        }
        GK_UNROLL for (int u = 0; u < GK_U; ++u) {
            const u32 column = (GK_THREAD >> row_shift) + u * (GK_THREADS >> row_shift);
            GK_INPUTS(GK_KEEP_TRANSPOSED)
        }
    }
    GK_BARRIER();

    // Writing part of a sector is slow, so each row is rotated until warps start where sectors do.
    const u32 lead = (u32)base0, pitch = (u32)job.layout.stride[0][GK_ROW];
#define GK_PLACE(b)                                                                          \
    const u32 row = (GK_THREAD >> column_shift) + (done + (b)) * (GK_THREADS >> column_shift); \
    const u32 column = (GK_THREAD - ((lead + row * pitch) & (u32)job.sector_mask)) & (columns - 1);
    GK_NO_UNROLL for (int done = 0; done < GK_U; done += GK_BATCH) {
        GK_OUTPUTS(GK_DECLARE_BATCH)
        GK_INPUTS(GK_DECLARE_BATCH)
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
            GK_PLACE(b)
            GK_INPUTS(GK_LOAD_BATCH)
        }
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
            GK_PLACE(b)
            GK_EVAL(GK_IN_BATCH, GK_IN_BATCH);
            if (row <= last_row && column <= last_column) {
                GK_OUTPUTS(GK_STORE_BATCH)
            }
        }
    }
}
