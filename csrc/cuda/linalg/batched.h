// batched: what the factorizations of small matrices share.
//
// Work:     a block takes one matrix at a time, and holds it by columns in its `room`: dynamic
//           shared memory, or with SPILL a part of `spill`. The block is blockDim.y teams of
//           blockDim.x lanes. Lanes go down a column, and the teams take turns at the columns.
// Requires: blockDim.x is a power of two, at most 32; blockDim.y is at most MAX_TEAMS.
//           A kernel sets the word `failed`, which starts as 0, if any of its matrices is at fault.
// Keep:     T is the dtype in memory and R its real part. The arithmetic is in S, of Real parts:
//           double precision, as it is in NumPy, or with SINGLE that of T, and then no literal may
//           be a double. No loop may depend on the data for its end: a matrix can hold NaN.

#if SINGLE
typedef f32 Real;
typedef c64 Complex;
#else
typedef f64 Real;
typedef c128 Complex;
#endif

constexpr int MAX_TEAMS = 128;
constexpr Real EPS = SINGLE ? 0x1p-24 : 0x1p-53;
constexpr Real VAST = SINGLE ? 0x1p127 : 0x1p1023;   // the greatest power of two
constexpr Real FAINT = SINGLE ? 0x1p-100 : 0x1p-900;  // small, yet far from underflow

#if COMPLEX
typedef Complex S;
GK_FN S number(Real re) { return {re, 0}; }
GK_FN S widen(T x) { return {x.re, x.im}; }
GK_FN T narrow(S x) { return {(R)x.re, (R)x.im}; }
GK_FN Real real(S x) { return x.re; }
GK_FN Real imag(S x) { return x.im; }
GK_FN S conjugate(S x) { return {x.re, -x.im}; }
GK_FN Real squared(S x) { return x.re * x.re + x.im * x.im; }
GK_FN Real magnitude(S x) { return hypot(x.re, x.im); }
GK_FN Real rough(S x) { return fabs(x.re) + fabs(x.im); }
GK_FN S scaled(S x, int exponent) { return {ldexp(x.re, exponent), ldexp(x.im, exponent)}; }
GK_FN S operator-(S x) { return {-x.re, -x.im}; }
GK_FN S operator+(S x, S y) { return {x.re + y.re, x.im + y.im}; }
GK_FN S operator-(S x, S y) { return {x.re - y.re, x.im - y.im}; }
GK_FN S operator*(S x, Real y) { return {x.re * y, x.im * y}; }
GK_FN S operator/(S x, Real y) { return {x.re / y, x.im / y}; }
GK_FN S operator*(S x, S y) { return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re}; }
GK_FN S operator/(S x, S y) {
    // Equal rows must cancel exactly, or a singular matrix would pass.
    if (x.re == y.re && x.im == y.im) return number(rough(x) / rough(y));
    const Real larger = fmax(fabs(y.re), fabs(y.im));
    y = y / larger;
    return x / larger * (conjugate(y) / squared(y));
}
#else
typedef Real S;
GK_FN S number(Real re) { return re; }
GK_FN S widen(T x) { return x; }
GK_FN T narrow(S x) { return (T)x; }
GK_FN Real real(S x) { return x; }
GK_FN Real imag(S x) { return 0; }
GK_FN S conjugate(S x) { return x; }
GK_FN Real squared(S x) { return x * x; }
GK_FN Real magnitude(S x) { return fabs(x); }
GK_FN Real rough(S x) { return fabs(x); }
GK_FN S scaled(S x, int exponent) { return ldexp(x, exponent); }
#endif

// What partial pivoting compares. NaN wins, so that it reaches the result.
GK_FN Real pivot_weight(S x) { return isnan(rough(x)) ? VAST : rough(x); }

// The power of two in x, or 0 if x has none.
GK_FN int exponent_of(Real x) { return x > 0 && isfinite(x) ? ilogb(x) : 0; }

#define LANE ((int)threadIdx.x)
#define LANES ((int)blockDim.x)
#define TEAM ((int)threadIdx.y)
#define TEAMS ((int)blockDim.y)
#define THREAD (TEAM * LANES + LANE)
#define BY_LANES(i, first, end) for (int i = (first) + LANE; i < (end); i += LANES)
#define BY_TEAMS(j, first, end) for (int j = (first) + TEAM; j < (end); j += TEAMS)
#define BY_THREADS(i, end) for (int i = THREAD; i < (end); i += LANES * TEAMS)
// Neighbouring lanes go along a row, as arrays in device memory mostly do.
#define BY_ELEMENTS(i, j, rows, columns) BY_TEAMS(i, 0, rows) BY_LANES(j, 0, columns)

GK_FN u32 team_mask() { return (~0u >> (32 - LANES)) << (TEAM * LANES % 32); }
GK_FN void team_sync() { __syncwarp(team_mask()); }

template <class V>
GK_FN V team_exchange(V x, int distance) {
    return __shfl_xor_sync(team_mask(), x, distance);
}

GK_FN Complex team_exchange(Complex x, int distance) {
    return {team_exchange(x.re, distance), team_exchange(x.im, distance)};
}

// Several sums at once hide each other's latency.
template <class... V>
GK_FN void team_sums(V &...x) {
    for (int distance = LANES / 2; distance; distance /= 2) ((x = x + team_exchange(x, distance)), ...);
}

template <class V>
GK_FN V team_sum(V x) {
    team_sums(x);
    return x;
}

GK_FN Real team_max(Real x) {
    for (int distance = LANES / 2; distance; distance /= 2) x = fmax(x, team_exchange(x, distance));
    return x;
}

// A value and where it was found. Of equal ones the first wins.
struct Largest {
    Real value;
    int at;

    __device__ void offer(Real other, int other_at) {
        if (other > value || (other == value && other_at < at)) value = other, at = other_at;
    }
    __device__ void agree() {
        for (int distance = LANES / 2; distance; distance /= 2) {
            const Real other = team_exchange(value, distance);
            offer(other, team_exchange(at, distance));
        }
    }
};

// Every thread of the block calls it, so it is a barrier too.
GK_FN Real block_sum(Real x) {
    __shared__ Real sums[MAX_TEAMS];
    x = team_sum(x);
    if (LANE == 0) sums[TEAM] = x;
    __syncthreads();
    x = 0;
    BY_LANES(team, 0, TEAMS) x += sums[team];
    __syncthreads();
    return team_sum(x);
}

struct Matrix {
    S *data;
    int leading;

    __device__ S &operator()(int i, int j) const { return data[j * leading + i]; }
};

// BY_LANES(i, first, end) store(i, compute(i)), with the loads of four turns before their stores.
// The compiler cannot do that itself, as they might overlap.
template <class Compute, class Store>
GK_FN void by_fours(int first, int end, Compute compute, Store store) {
    int i = first + LANE;
    GK_NO_UNROLL for (; i + LANES < end; i += 4 * LANES) {
        decltype(compute(i)) values[4];
        GK_UNROLL for (int r = 0; r < 4; r++) values[r] = compute(i + r * LANES < end ? i + r * LANES : i);
        GK_UNROLL for (int r = 0; r < 4; r++) if (i + r * LANES < end) store(i + r * LANES, values[r]);
    }
    if (i < end) store(i, compute(i));
}

// Sets rows `first` up to `end` of a column.
template <class Compute>
GK_FN void update(S *column, int first, int end, Compute compute) {
    by_fours(first, end, compute, [&](int i, S value) { column[i] = value; });
}

// The team's sum of term(i). Short runs are summed apart, which keeps a long column accurate.
template <class Term>
GK_FN auto column_sum(int first, int end, Term term) {
    decltype(term(0)) sum = {};
    GK_NO_UNROLL for (int top = first; top < end; top += 8 * LANES) {
        decltype(sum) run = {};
        BY_LANES(i, top, min(top + 8 * LANES, end)) run = run + term(i);
        sum = sum + run;
    }
    return team_sum(sum);
}

// Hands out the block's room, in units of S.
struct Room {
    S *next;

    template <class V>
    __device__ V *vector(int length) {
        next += length;
        return (V *)(next - length);
    }
    // An odd leading dimension spreads a row over the banks.
    __device__ Matrix matrix(int rows, int columns) { return {vector<S>((rows | 1) * columns), rows | 1}; }
};

// The strides of a stack of matrices, in elements.
struct Strides {
    i64 matrix, row, column;

    __device__ i64 operator()(i64 item, i64 i, i64 j) const { return item * matrix + i * row + j * column; }
};

#if SPILL
#define BLOCK_ROOM Room{spill + blockIdx.x * room_size}
#else
extern __shared__ S shared_room[];
#define BLOCK_ROOM Room{shared_room}
#endif

// The arguments that every kernel starts with: `count` items, of matrices (m, n) in `x`.
#define BATCHED_KERNEL(name, ...)                                                               \
    GK_KERNEL(512) name(S *spill, i64 room_size, i64 count, const T *x, Strides strides, int m, \
                        int n, __VA_ARGS__)
#define FOR_EACH_ITEM(item) for (i64 item = blockIdx.x; item < count; item += gridDim.x, __syncthreads())

// Divides the finite matrix by a power of two, and returns the exponent of that. Its Frobenius norm
// then has the exponent `target`.
GK_FN int normalize(Matrix a, int m, int n, int target) {
    __syncthreads();
    Real sum = 0;
    BY_TEAMS(j, 0, n) BY_LANES(i, 0, m) sum += squared(a(i, j));
    const int exponent = exponent_of(sqrt(block_sum(sum))) - target;
    BY_TEAMS(j, 0, n) BY_LANES(i, 0, m) a(i, j) = scaled(a(i, j), -exponent);
    __syncthreads();
    return exponent;
}

// Element (i, j) of the Hermitian matrix that has the lower triangle of x[item].
GK_FN S hermitian(const T *x, Strides strides, i64 item, int i, int j) {
    const S value = widen(x[strides(item, max(i, j), min(i, j))]);
    return i == j ? number(real(value)) : i > j ? value : conjugate(value);
}
