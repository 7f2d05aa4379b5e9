// map: runs some pieces, each a box of points at which the outputs are GK_EVAL of the inputs.
//
// Work:     the groups come in rounds, and each piece has a run of the groups of each round. So
//           pieces that write between each other's elements do so while the cache has those lines.
//           Pieces with the same code share a body: see map_body.h and map_rows.h. The bodies come
//           in falling order of their groups, as do the pieces of a body.
// Requires: no piece is empty. An element that is written is read only by the thread that writes it.
// Cost:     each operand moves once; bound by memory bandwidth.

// The numbers of a piece. Where its operands start comes after these.
#define GK_FIRST_GROUP(piece) (GK_ALONE ? 0 : (u32)GK_NUMBER(piece))
#define GK_OWN_GROUPS ((u32)GK_NUMBER(piece + 1))
#define GK_SIZE ((gk_index)GK_NUMBER(piece + 2))
#define GK_IS_VECTOR GK_NUMBER(piece + 3)
#define GK_ROWS ((gk_index)GK_NUMBER(piece + 3))  // these two are for map_rows
#define GK_COLUMNS ((gk_index)GK_NUMBER(piece + 4))
#define GK_AXES (piece + 5)

#define GK_INNER (GK_NDIM - 1)
#define GK_SPAN (GK_THREADS * GK_V * GK_U)
#define GK_FIND GK_FIND_POINT

#define GK_SECTOR 32  // bytes
#define GK_FIND_COLUMN(x, T, access, bits, kind, array, start, strides)                \
    {                                                                                  \
        GK_FIND(x, access, start, strides)                                             \
        columns[b] = padded_column - (u32)(u64)(array + offset) % GK_SECTOR / (u32)sizeof(T); \
    }

GK_KERNEL(GK_THREADS) gk_map(GK_PARAMETERS) {
    GK_BEGIN();
    GK_BIND_ALL
    const gk_axis per_round = GK_AXIS(0);
    const gk_index round = GK_ALONE ? 0 : gk_quotient(GK_GROUP, per_round);
    const u32 group = GK_GROUP - (u32)round * (u32)per_round.extent;
    <bodies>
}
