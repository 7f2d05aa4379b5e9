// map_rows: like map_body, for pieces whose rows are long but cannot move as vectors.
//
// Work:     a thread takes one element from each of GK_BATCH neighbouring rows, so a stencil finds
//           the rows above and below in the nearest cache. GK_SIZE and the axes count threads: the
//           last but one counts batches, and the last is padded.
// Requires: GK_NDIM >= 2. The last axis is padded to whole sectors, with one sector to spare.
// Keep:     each row is shifted until warps start where sectors of the first output do, because
//           writing part of a sector is slow.

if (group >= GK_FIRST_GROUP(GK_FIRST_PIECE + (GK_PIECES - 1) * GK_PIECE_NUMBERS)) {
    int piece = GK_FIRST_PIECE;
    while (GK_PIECES > 1 && group < GK_FIRST_GROUP(piece)) piece += GK_PIECE_NUMBERS;
    const gk_index block = round * GK_OWN_GROUPS + (group - GK_FIRST_GROUP(piece));
    const gk_index i = block * GK_THREADS + GK_THREAD;
    if (i >= GK_SIZE) return;
    gk_index at[GK_NDIM], columns[GK_BATCH];
    GK_UNRAVEL(at, 0, GK_NDIM, i);
    const gk_index top = at[GK_INNER - 1] * GK_BATCH, padded_column = at[GK_INNER];

    GK_OUTPUTS(GK_DECLARE_BATCH)
    GK_INPUTS(GK_DECLARE_BATCH)
    GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
        // Outside the piece, take a point inside it: a branch would split the loads.
        at[GK_INNER - 1] = min(top + b, GK_ROWS - 1);
        at[GK_INNER] = 0;
        GK_FIRST_OUTPUT(GK_FIND_COLUMN)
        at[GK_INNER] = min(columns[b], GK_COLUMNS - 1);
        GK_INPUTS(GK_LOAD_BATCH)
    }
    GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) { GK_EVAL(GK_IN_BATCH) }
    GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
        at[GK_INNER - 1] = top + b;
        at[GK_INNER] = columns[b];
        if (top + b < GK_ROWS && columns[b] < GK_COLUMNS) {
            GK_OUTPUTS(GK_STORE_BATCH)
        }
    }
    return;
}
