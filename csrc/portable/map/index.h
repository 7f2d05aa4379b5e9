// index: how the generated map and reduce kernels find the elements of their operands.
//
// A kernel takes GK_PARAMETERS: its arrays, then the struct `job`, whose `numbers` hold every extent,
// stride and offset. For each stretch of code the generator defines
//   GK_NDIM                 the axes that remain after collapsing; GK_AXES is where they lie
//   GK_V                    the elements that one vector load takes
//   GK_INPUTS(X), GK_OUTPUTS(X)   X(x, type, access, bits, kind, array, start, strides) for each
//                           operand `x`. `bits` is the gk_bits type that holds GK_V elements. `start`
//                           and `strides` are places among the numbers. An operand of kind ARRAY is the
//                           element at its offset, and one of kind INDEX is the offset itself.
//   GK_EVAL(IN)             the statements that compute the outputs IN(x) from the inputs IN(x)
#include "portable/divide.h"

// How an operand walks the axis along which neighbouring threads lie.
#define GK_FLAT 0        // its offset follows the flat index itself
#define GK_UNIT 1        // stride 1
#define GK_REPEAT 2      // stride 0
#define GK_STRIDED 3     // any stride
#define GK_TRANSPOSED 4  // stride 1 along the axis before, so it goes through a tile

typedef u8 gk_bits1;
typedef u16 gk_bits2;
typedef u32 gk_bits4;
typedef uint2 gk_bits8;
typedef uint4 gk_bits16;
typedef struct { uint4 a, b; } gk_bits32;
typedef struct { uint4 a, b, c, d; } gk_bits64;

#define GK_RUN 16  // how many neighbouring lanes of a fold one thread merges in group memory

#define GK_NUMBER(at) job.numbers[at]
#define GK_AXIS(at) {GK_NUMBER(at), GK_NUMBER((at) + 1), GK_NUMBER((at) + 2)}
#define GK_EXTENT(d) ((gk_index)GK_NUMBER(GK_AXES + 3 * (d)))

// Sets at[first..last) to the position of the flat `index` among those axes.
#define GK_UNRAVEL(at, first, last, index)                        \
    do {                                                          \
        gk_index rest_ = (index);                                 \
        GK_UNROLL for (int d_ = (last) - 1; d_ > (first); --d_) { \
            const gk_axis axis_ = GK_AXIS(GK_AXES + 3 * d_);      \
            const gk_index above_ = gk_quotient(rest_, axis_);    \
            at[d_] = rest_ - above_ * (gk_index)axis_.extent;     \
            rest_ = above_;                                       \
        }                                                         \
        at[first] = rest_;                                        \
    } while (0)

// Adds to `offset` how far an operand has gone at at[first..last). It has `access` along `inner`.
#define GK_ADVANCE(offset, strides, at, first, last, inner, access)                                  \
    GK_UNROLL for (int d_ = (first); d_ < (last); ++d_) {                                            \
        const bool known_ = d_ == (inner) && (access) <= GK_REPEAT;                                  \
        offset += (gk_offset)at[d_] * (known_ ? (access) != GK_REPEAT : GK_NUMBER((strides) + d_)); \
    }

// A GK_FIND for the point `i`, which lies `at` these positions.
#define GK_FIND_POINT(x, access, start, strides)                                            \
    gk_offset offset = (access) == GK_FLAT ? (gk_offset)i : 0;                              \
    if ((access) != GK_FLAT) GK_ADVANCE(offset, strides, at, 0, GK_NDIM, GK_INNER, access) \
    offset += GK_NUMBER(start);

// An index was checked when it was recorded. The bound is for one that a racing thread changed.
GK_FN gk_offset gk_position(gk_offset index, gk_offset extent, bool is_signed) {
    return min((gk_index)(is_signed && index < 0 ? index + extent : index), (gk_index)extent - 1);
}

#define GK_FETCH_ARRAY(array, offset) array[offset]
#define GK_FETCH_INDEX(array, offset) (offset)

#define GK_VECTOR(T, bits) union { bits raw; T at[GK_V]; }

// These fill a GK_VECTOR from `offset` on, by steps of `step`. The host has checked the alignment.
#define GK_FILL_ARRAY(vector, T, access, bits, array, offset, step)       \
    if ((access) == GK_REPEAT) {                                          \
        const T one_ = array[offset];                                     \
        GK_UNROLL for (int v_ = 0; v_ < GK_V; ++v_) vector.at[v_] = one_; \
    } else {                                                              \
        vector.raw = *(GK_GLOBAL const bits *)(array + (offset));         \
    }
#define GK_FILL_INDEX(vector, T, access, bits, array, offset, step) \
    GK_UNROLL for (int v_ = 0; v_ < GK_V; ++v_)                     \
        vector.at[v_] = (offset) + v_ * ((access) <= GK_REPEAT ? (access) != GK_REPEAT : (step));

// What the kernels do with each operand. They define GK_FIND, which declares its `offset`.
#define GK_DECLARE_VECTORS(x, T, access, bits, kind, array, start, strides) \
    GK_VECTOR(T, bits) x[GK_U];
#define GK_LOAD_VECTORS(x, T, access, bits, kind, array, start, strides)                  \
    {                                                                                     \
        GK_FIND(x, access, start, strides)                                                \
        GK_FILL_##kind(x[u], T, access, bits, array, offset, GK_NUMBER(strides + GK_INNER)) \
    }
#define GK_STORE_VECTORS(x, T, access, bits, kind, array, start, strides) \
    { GK_FIND(x, access, start, strides) *(GK_GLOBAL bits *)(array + offset) = x[u].raw; }
#define GK_IN_VECTOR(x) x[u].at[v]

#define GK_DECLARE_BATCH(x, T, access, bits, kind, array, start, strides) T x[GK_BATCH];
#define GK_LOAD_BATCH(x, T, access, bits, kind, array, start, strides) \
    { GK_FIND(x, access, start, strides) x[b] = GK_FETCH_##kind(array, offset); }
#define GK_STORE_BATCH(x, T, access, bits, kind, array, start, strides) \
    { GK_FIND(x, access, start, strides) array[offset] = x[b]; }
#define GK_IN_BATCH(x) x[b]
