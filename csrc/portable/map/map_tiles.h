// map_tiles: the same result as map with one piece, where some inputs are transposed.
//
// Work:     a group takes a tile of GK_THREADS * GK_U elements from the last two axes. It reads the
//           GK_TRANSPOSED inputs down the columns into group memory, then computes along the rows.
// Requires: GK_NDIM >= 2. Both sides of a tile are powers of two, GK_THREADS at most. An element that
//           is written is read only by the thread that writes it.
// Keep:     a column of the tile has an odd length in group memory, which avoids bank conflicts.
// Cost:     each operand moves once, in whole lines; bound by memory bandwidth.

#define GK_ROW_SHIFT GK_NUMBER(0)  // log2 of a tile's rows and columns
#define GK_COLUMN_SHIFT GK_NUMBER(1)
#define GK_SECTOR_MASK GK_NUMBER(2)  // the elements of the first output in a sector of memory, less one
#define GK_TILES_ACROSS GK_AXIS(3)
#define GK_TILES_DOWN GK_AXIS(6)
#define GK_AXES 9

#define GK_ROW (GK_NDIM - 2)
#define GK_COLUMN (GK_NDIM - 1)
#define GK_FIND(x, access, start, strides)                                                        \
    const gk_offset offset =                                                                      \
        x##_base + (gk_offset)min(row, last_row) * GK_NUMBER(strides + GK_ROW) +                  \
        (gk_offset)min(column, last_column) * ((access) == GK_UNIT ? 1 : GK_NUMBER(strides + GK_COLUMN));

#define GK_DECLARE_TILE(x, T, access, bits, kind, array, start, strides) \
    GK_SHARED T x##_tile[(access) == GK_TRANSPOSED ? GK_THREADS * (GK_U + 1) : 1];
#define GK_FIND_BASE(x, T, access, bits, kind, array, start, strides) \
    gk_offset x##_base = GK_NUMBER(start);                            \
    const gk_offset x##_pitch = GK_NUMBER(strides + GK_ROW);          \
    GK_ADVANCE(x##_base, strides, at, 0, GK_NDIM, -1, access)
#define GK_DECLARE_ALL(x, T, access, bits, kind, array, start, strides) T x[GK_U];
#define GK_READ_TRANSPOSED(x, T, access, bits, kind, array, start, strides) \
    if ((access) == GK_TRANSPOSED) { GK_FIND(x, access, start, strides) x[u] = GK_FETCH_##kind(array, offset); }
#define GK_KEEP_TRANSPOSED(x, T, access, bits, kind, array, start, strides) \
    if ((access) == GK_TRANSPOSED) x##_tile[column * (rows + 1) + row] = x[u];
#define GK_LOAD_FROM_TILE(x, T, access, bits, kind, array, start, strides)       \
    if ((access) == GK_TRANSPOSED) x[b] = x##_tile[column * (rows + 1) + row]; \
    else GK_LOAD_BATCH(x, T, access, bits, kind, array, start, strides)

GK_KERNEL(GK_THREADS) gk_map_tiles(GK_PARAMETERS) {
    GK_BEGIN();
    GK_INPUTS(GK_DECLARE_TILE)
    GK_BIND_ALL
    const u32 row_shift = (u32)GK_ROW_SHIFT, column_shift = (u32)GK_COLUMN_SHIFT;
    const u32 rows = 1u << row_shift, columns = 1u << column_shift;

    gk_index at[GK_NDIM];
    const gk_axis across = GK_TILES_ACROSS, down = GK_TILES_DOWN;
    const gk_index band = gk_quotient(GK_GROUP, across), matrix = gk_quotient(band, down);
    if (GK_NDIM > 2) GK_UNRAVEL(at, 0, GK_ROW, matrix);
    at[GK_ROW] = (band - matrix * (gk_index)down.extent) << row_shift;
    at[GK_COLUMN] = (GK_GROUP - band * (gk_index)across.extent) << column_shift;
    const u32 last_row = min(GK_EXTENT(GK_ROW) - at[GK_ROW], (gk_index)rows) - 1;
    const u32 last_column = min(GK_EXTENT(GK_COLUMN) - at[GK_COLUMN], (gk_index)columns) - 1;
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
    const u32 lead = (u32)w0_base, pitch = (u32)w0_pitch;
#define GK_PLACE(b)                                                                            \
    const u32 row = (GK_THREAD >> column_shift) + (done + (b)) * (GK_THREADS >> column_shift); \
    const u32 column = (GK_THREAD - ((lead + row * pitch) & (u32)GK_SECTOR_MASK)) & (columns - 1);
    GK_NO_UNROLL for (int done = 0; done < GK_U; done += GK_BATCH) {
        GK_OUTPUTS(GK_DECLARE_BATCH)
        GK_INPUTS(GK_DECLARE_BATCH)
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
            GK_PLACE(b)
            GK_INPUTS(GK_LOAD_FROM_TILE)
        }
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
            GK_PLACE(b)
            if (row <= last_row && column <= last_column) {
                GK_EVAL(GK_IN_BATCH)
                GK_OUTPUTS(GK_STORE_BATCH)
            }
        }
    }
}
