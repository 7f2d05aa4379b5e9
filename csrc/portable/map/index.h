// index: how the map and reduce kernels find the elements of their operands.
//
// The generator defines
//   GK_NDIM, GK_OPERANDS    the axes that remain after collapsing, and the arrays that walk them
//   GK_WIDE                 1 unless every index and offset fits in 31 bits
//   GK_V                    the elements that one vector load takes
//   GK_INPUTS(X), GK_OUTPUTS(X)   X(k, type, access, bits) for each array p<k>; `bits` is the gk_bits
//                           type that holds GK_V elements
//   GK_SCALARS(X)           X(k, type) for each scalar s<k>
//   GK_EVAL(IN, OUT)        the expression, which reads IN(k) and writes OUT(k)
#include "portable/divide.h"

// How an operand walks the axis along which neighbouring threads lie.
#define GK_FLAT 0     // its offset is the flat index itself
#define GK_UNIT 1     // stride 1
#define GK_REPEAT 2   // stride 0
#define GK_STRIDED 3  // any stride
#define GK_TRANSPOSED 4   // stride 1 along the axis before, so it goes through a tile

typedef u8 gk_bits1;
typedef u16 gk_bits2;
typedef u32 gk_bits4;
typedef uint2 gk_bits8;
typedef uint4 gk_bits16;
typedef struct { uint4 a, b; } gk_bits32;
typedef struct { uint4 a, b, c, d; } gk_bits64;

#ifdef GK_NDIM

typedef struct {
    gk_axis axis[GK_NDIM];
    i64 stride[GK_OPERANDS][GK_NDIM];
} gk_layout;

// Sets at[first..last) to the position of the flat `index` among those axes.
#define GK_UNRAVEL(layout, at, first, last, index)                    \
    do {                                                              \
        gk_index rest_ = (index);                                     \
        GK_UNROLL for (int d_ = (last) - 1; d_ > (first); --d_) {     \
            gk_index above_ = gk_quotient(rest_, layout.axis[d_]);    \
            at[d_] = rest_ - above_ * (gk_index)layout.axis[d_].extent; \
            rest_ = above_;                                           \
        }                                                             \
        at[first] = rest_;                                            \
    } while (0)

// Adds to `offset` how far operand k has gone at at[first..last). It walks axis `inner` as `access`.
#define GK_ADVANCE(offset, layout, k, at, first, last, inner, access)                \
    GK_UNROLL for (int d_ = (first); d_ < (last); ++d_) {                          \
        const bool known_ = d_ == (inner) && (access) <= GK_REPEAT;                  \
        offset += (gk_offset)at[d_] *                                              \
                  (known_ ? (access) != GK_REPEAT : (gk_offset)layout.stride[k][d_]); \
    }

#define GK_VECTOR(T, bits) union { bits raw; T at[GK_V]; }

// Fills a GK_VECTOR from `offset` on. The host has checked the alignment.
#define GK_LOAD_VECTOR(vector, k, T, access, bits, offset)                        \
    if ((access) == GK_REPEAT) {                                                  \
        const T one_ = p##k[offset];                                            \
        GK_UNROLL for (int v_ = 0; v_ < GK_V; ++v_) vector.at[v_] = one_;       \
    } else {                                                                    \
        vector.raw = *(GK_GLOBAL const bits *)(p##k + (offset));                \
    }

#define GK_TAKE_INPUT(k, T, access, bits) GK_ARRAY(const T, p##k),
#define GK_TAKE_OUTPUT(k, T, access, bits) GK_ARRAY(T, p##k),
#define GK_TAKE_SCALAR(k, T) T s##k,
#define GK_BIND_INPUT(k, T, access, bits) GK_BIND(const T, p##k);
#define GK_BIND_OUTPUT(k, T, access, bits) GK_BIND(T, p##k);

#endif
