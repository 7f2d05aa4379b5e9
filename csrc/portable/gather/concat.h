// concat: puts up to PIECES narrow matrices side by side. Writing them one at a time would leave a
// gap in every line of memory, which halves the bandwidth.
//
// Work:     a thread keeps to one column, and so to one piece, and moves ITEMS words that lie BAND
//           rows apart. Neighbouring threads write neighbouring words.
// Requires: a piece that is not used starts at `width`. `out` overlaps no piece.

#include "portable/gather/word.h"

#define PIECES 8
#define EACH_PIECE(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)

typedef struct {
    i64 start, down, across;  // its first column in `out`, and its strides
} Piece;

typedef struct {
    i64 rows, width, down;
    Piece pieces[PIECES];
} Shape;

#define TAKE(k) GK_ARRAY(const Word, piece##k),
#define CHOOSE(k)                          \
    GK_BIND(const Word, piece##k);         \
    if (column >= shape.pieces[k].start) { \
        source = piece##k;                 \
        piece = shape.pieces[k];           \
    }

GK_KERNEL(GK_THREADS) concat(GK_ARRAY(Word, out), EACH_PIECE(TAKE) Shape shape) {
    GK_BIND(Word, out);
    const u64 id = (u64)GK_GROUP * GK_THREADS + GK_THREAD, line = id / (u64)shape.width;
    const i64 column = id - line * shape.width, row = line / BAND * (BAND * ITEMS) + line % BAND;
    GK_GLOBAL const Word *source = piece0;
    Piece piece = shape.pieces[0];
    EACH_PIECE(CHOOSE)
    source += row * piece.down + (column - piece.start) * piece.across;
    out += row * shape.down + column;
    Word words[ITEMS];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        if (row + k * BAND < shape.rows) words[k] = source[k * BAND * piece.down];
    }
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        if (row + k * BAND < shape.rows) out[k * BAND * shape.down] = words[k];
    }
}
