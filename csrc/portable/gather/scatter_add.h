// scatter_add: out[p, c] = the sum of values[r, c] over the rows r whose index is p.
//
// Only integers are added, so the order of the atomics does not show. Floats become fixed-point
// numbers. Nearly all are exact at one common scale, which a sample suggests, and `scatter_add`
// adds those. The others are *strays*: it finds their greatest exponent in each element of `out`,
// at which `add_strays` adds them. `round_sums` then joins the two sums.
//
// Work:     a thread keeps to one *lane*, a limb of a column, and takes turns at rows with the
//           others. The limbs of a value then reach memory in one request. Atomics on one address
//           take turns, so a group keeps the first SLOTS sums in group memory.
// Requires: `sums`, `strays`, `scales` and `*flag` start as zeros; there are at least as many
//           threads as lanes; n * 2^digits < 2^63.
// Keep:     the common scale depends on the values alone, not on the grid. An index that is out of
//           range is skipped, and a thread writes the flag at most once.
// Cost:     one atomic for each value. A thread's rows fall into 32 stretches, and it *marks* those
//           that have strays. Only they are read a second time.

#include "portable/atomics.h"
#include "portable/gather/position.h"

typedef struct {
    i64 n, width, extent;           // rows and columns of the values, and rows of the result
    i64 row_stride, column_stride;  // of the values
    i64 digits;
} Terms;

// The rows that a thread takes, and its lane of them.
typedef struct {
    i64 first, step, lanes, lane;
} Turns;

GK_FN Turns turns_of(Terms terms) {
    const i64 thread = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
    Turns turns;
    turns.lanes = terms.width * LIMBS;
    turns.step = (i64)GK_GROUPS * GK_THREADS / turns.lanes;
    turns.lane = thread % turns.lanes;
    turns.first = thread < turns.step * turns.lanes ? thread / turns.lanes : terms.n;
    return turns;
}

#if FLOATING
#include "portable/gather/fixed_point.h"

// The rows from one of a thread's stretches to the next: a whole number of its turns.
GK_FN i64 stretch_of(Terms terms, Turns turns) {
    const i64 turn = ITEMS * turns.step;
    return (terms.n + 32 * turn - 1) / (32 * turn) * turn;
}

#define SAMPLES 256
#define HEADROOM 2  // binary orders by which the common scale exceeds the sample

// Every thread of the group calls it.
GK_FN u32 common_scale(GK_GLOBAL const VALUE *values, Terms terms, GK_LOCAL u32 *greatest) {
    if (GK_THREAD == 0) *greatest = 0;
    GK_BARRIER();
    // The sample steps by the golden ratio, so that no period in the data hides a value from it.
    const u32 rows = terms.n >> 32 ? 0xffffffffu : (u32)terms.n;
    for (u32 k = GK_THREAD; k < SAMPLES; k += GK_THREADS) {
        const i64 row = GK_MULHI(k * 0x9e3779b9u, rows), column = k * terms.width / SAMPLES;
        const u32 exponent =
            exponent_of(values[row * terms.row_stride + column * terms.column_stride]);
        if (exponent != NOT_FINITE) atomic_max(greatest, exponent);
    }
    GK_BARRIER();
    return *greatest + HEADROOM < NOT_FINITE ? *greatest + HEADROOM : NOT_FINITE - 1;
}
#endif

// `scales` has an entry for each element of `out`, and then the common scale. `marks` has one for
// each thread.
GK_KERNEL(GK_THREADS)
scatter_add(GK_ARRAY(u64, sums), GK_ARRAY(u32, scales), GK_ARRAY(u32, marks), GK_ARRAY(u32, flag),
            GK_ARRAY(const INDEX, index), GK_ARRAY(const VALUE, values), Terms terms, i64 checks) {
    GK_BEGIN();
    GK_BIND(u64, sums);
    GK_BIND(u32, scales);
    GK_BIND(u32, marks);
    GK_BIND(u32, flag);
    GK_BIND(const INDEX, index);
    GK_BIND(const VALUE, values);
    GK_SHARED u32 low[SLOTS], high[SLOTS];
    const Turns turns = turns_of(terms);
    const i64 size = terms.extent * turns.lanes;
    const u32 slots = size < SLOTS ? (u32)size : SLOTS;
#if FLOATING
    const u32 scale = common_scale(values, terms, low);
    if (GK_GROUP == 0 && GK_THREAD == 0) scales[terms.extent * terms.width] = scale;
    const i64 stretch = stretch_of(terms, turns);
    u32 marked = 0;
    GK_BARRIER();
#endif
    for (u32 slot = GK_THREAD; slot < slots; slot += GK_THREADS) low[slot] = high[slot] = 0;
    GK_BARRIER();

    values += turns.lane / LIMBS * terms.column_stride;
    bool bad = false;
    for (i64 first = turns.first; first < terms.n; first += ITEMS * turns.step) {
        INDEX indices[ITEMS];
        VALUE loaded[ITEMS];
        bool has_stray = false;
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const i64 row = first + k * turns.step < terms.n ? first + k * turns.step : first;
            indices[k] = index[row];
            loaded[k] = values[row * terms.row_stride];
        }
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const u64 position = position_of(indices[k], terms.extent);
            bad |= position >= (u64)terms.extent;
            if (position >= (u64)terms.extent || first + k * turns.step >= terms.n) continue;
            const u64 at = position * turns.lanes + turns.lane;
#if FLOATING
            if (!is_exact_at(loaded[k], scale, (i32)terms.digits)) {
                const u32 exponent = exponent_of(loaded[k]);
                if (scales[at / LIMBS] < exponent) atomic_max(scales + at / LIMBS, exponent);
                has_stray = true;
                continue;
            }
            const u64 term = limb_of(loaded[k], turns.lane % LIMBS, scale, (i32)terms.digits);
#else
            const u64 term = (u64)(i64)loaded[k];
#endif
            if (at < SLOTS) ADD_IN_HALVES(low + at, high + at, term);
            else if (term) atomic_add_u64(sums + at, term);
        }
#if FLOATING
        if (has_stray) marked |= 1u << (u32)(first / stretch);
#endif
    }
#if FLOATING
    marks[(i64)GK_GROUP * GK_THREADS + GK_THREAD] = marked;
#endif
    if (bad && checks) *flag = 1;
    GK_BARRIER();

    for (u32 slot = GK_THREAD; slot < slots; slot += GK_THREADS) {
        const u64 sum = (u64)high[slot] << 32 | low[slot];
        if (sum) atomic_add_u64(sums + slot, sum);
    }
}

#if FLOATING

// Where a stray is not finite, the first limb holds these bits instead of a sum. NaN sets both.
#define PLUS_INFINITY 1u
#define MINUS_INFINITY 2u

GK_FN void add_stray(GK_GLOBAL u64 *sum, VALUE x, u32 limb, u32 scale, i32 digits) {
    if (scale != NOT_FINITE) {
        atomic_add_u64(sum, limb_of(x, limb, scale, digits));
    } else if (exponent_of(x) == NOT_FINITE) {
        const u32 signs = (x < 0 ? 0 : PLUS_INFINITY) | (x > 0 ? 0 : MINUS_INFINITY);
        atomic_or((GK_GLOBAL u32 *)sum, signs);
    }
}

// Its grid is that of `scatter_add`.
GK_KERNEL(GK_THREADS)
add_strays(GK_ARRAY(u64, strays), GK_ARRAY(const u32, scales), GK_ARRAY(const u32, marks),
           GK_ARRAY(const INDEX, index), GK_ARRAY(const VALUE, values), Terms terms) {
    GK_BEGIN();
    GK_BIND(u64, strays);
    GK_BIND(const u32, scales);
    GK_BIND(const u32, marks);
    GK_BIND(const INDEX, index);
    GK_BIND(const VALUE, values);
    u32 marked = marks[(i64)GK_GROUP * GK_THREADS + GK_THREAD];
    if (!marked) return;
    const u32 common = scales[terms.extent * terms.width];
    const Turns turns = turns_of(terms);
    const i64 stretch = stretch_of(terms, turns);
    values += turns.lane / LIMBS * terms.column_stride;
    for (i64 start = turns.first; marked; marked >>= 1, start += stretch) {
        while (!(marked & 1)) marked >>= 1, start += stretch;
        const i64 end = start + stretch < terms.n ? start + stretch : terms.n;
        for (i64 first = start; first < end; first += ITEMS * turns.step) {
            VALUE loaded[ITEMS];
            GK_UNROLL
            for (u32 k = 0; k < ITEMS; k++) {
                const i64 row = first + k * turns.step;
                loaded[k] = row < end ? values[row * terms.row_stride] : 0;
            }
            GK_UNROLL
            for (u32 k = 0; k < ITEMS; k++) {
                if (is_exact_at(loaded[k], common, (i32)terms.digits)) continue;
                const u64 position = position_of(index[first + k * turns.step], terms.extent);
                if (position >= (u64)terms.extent) continue;
                const u64 at = position * turns.lanes + turns.lane;
                add_stray(strays + at, loaded[k], at % LIMBS, scales[at / LIMBS], (i32)terms.digits);
            }
        }
    }
}

GK_KERNEL(GK_THREADS)
round_sums(GK_ARRAY(VALUE, out), GK_ARRAY(const u64, sums), GK_ARRAY(const u64, strays),
           GK_ARRAY(const u32, scales), i64 size, i64 digits) {
    GK_BEGIN();
    GK_BIND(VALUE, out);
    GK_BIND(const u64, sums);
    GK_BIND(const u64, strays);
    GK_BIND(const u32, scales);
    const i64 i = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
    if (i >= size) return;
    VALUE sum = value_of(sums + i * LIMBS, scales[size], (i32)digits);
    if (scales[i] == NOT_FINITE) {
        const VALUE infinity = GK_F32_OF(0x7f800000u);
        const u32 signs = (u32)strays[i * LIMBS];
        sum = (signs & PLUS_INFINITY ? infinity : 0) - (signs & MINUS_INFINITY ? infinity : 0);
    } else if (scales[i]) {
        sum += value_of(strays + i * LIMBS, scales[i], (i32)digits);
    }
    out[i] = sum;
}

#endif
