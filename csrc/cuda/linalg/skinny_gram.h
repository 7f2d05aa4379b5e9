// skinny_gram: partial[block, i, j] = sum over the block's share of l of u[l, i] * v[l, j].
//
// Work:     the blocks take turns at ROWS rows. A warp holds one tile of the result, U_STRIPS x
//           V_STRIPS strips of 8 columns, and the SLICES warps of a tile share out the rows. With
//           SYMMETRIC, u is v, and only the tiles and strips on or above the diagonal are done.
// Requires: a load of U_PACK (V_PACK) columns is aligned, and divides p (q). Dynamic shared memory
//           has 32 bytes for each thread, or more.
// Keep:     the order of a sum follows from the extents and the device alone. No atomics.
// Cost:     each operand leaves device memory once; bound by its bandwidth up to about 64 columns.

#include "cuda/linalg/skinny.h"

constexpr int THREADS = 32 * TILES * SLICES, ROWS = 4 * STEPS * SLICES;
constexpr int U_PAIRS = (U_STRIPS + 1) / 2;
typedef f64 Sums[U_PAIRS][V_STRIPS][4];

extern __shared__ uint4 memory[];

// An operand, and which tile of its columns the warp takes.
struct Operand {
    const T *data;
    i64 row_stride, column_stride;
    u32 columns, tile;
};

// A thread's part of 4 rows of a tile. Which 8 columns form a strip is free, so they follow the loads.
template <int STRIPS, int WIDEST>
struct Strips {
    static constexpr int PACK = (STRIPS | WIDEST) & -(STRIPS | WIDEST), LOADS = STRIPS / PACK;
    Pack<PACK> packs[LOADS];

    GK_FN u32 column(u32 tile, u32 strip, u32 g) {
        return (tile * STRIPS + strip / PACK * PACK) * 8 + g * PACK + strip % PACK;
    }
    __device__ f64 get(int strip) const {
        return strip < STRIPS ? packs[strip / PACK].at[strip % PACK] : 0;
    }
};
typedef Strips<U_STRIPS, STAGES ? 16 / sizeof(T) : U_PACK> Left;
typedef Strips<V_STRIPS, STAGES ? 16 / sizeof(T) : V_PACK> Right;

template <bool DIAGONAL>
GK_FN void multiply_strips(Sums &sums, const Left &left, const Right &right) {
    GK_UNROLL for (int i = 0; i < U_PAIRS; i++)
        GK_UNROLL for (int j = DIAGONAL ? 2 * i : 0; j < V_STRIPS; j++)
            multiply_add(sums[i][j], left.get(2 * i), left.get(2 * i + 1),
                         DIAGONAL ? left.get(j) : right.get(j));
}

// The first row that the thread takes of the ROWS of a turn.
GK_FN u32 first_row() { return threadIdx.x / 32 % SLICES * 4 * STEPS + threadIdx.x % 4; }

#if STAGES
#include "cuda/linalg/skinny_staged.h"
#else

// Loads every fourth row from `row` on, with zeros from `rows` on. Columns beyond the last repeat
// it; their sums are never stored.
template <class Part>
GK_FN void load_steps(Part (&steps)[STEPS], const Operand &x, i64 row, i64 rows) {
    GK_UNROLL for (int s = 0; s < STEPS; s++)
        GK_UNROLL for (int i = 0; i < Part::LOADS; i++) {
            const u32 column = Part::column(x.tile, i * Part::PACK, threadIdx.x % 32 / 4);
            const T *top = x.data + min(column, x.columns - Part::PACK) * x.column_stride;
            steps[s].packs[i] = load_if<Part::PACK>(row + 4 * s < rows, top + (row + 4 * s) * x.row_stride);
        }
}

// With few sums, the registers have room for enough loads in flight.
GK_FN void accumulate(Sums &sums, const Operand &u, const Operand &v, i64 k, bool on_diagonal) {
    GK_NO_UNROLL for (i64 top = (i64)blockIdx.x * ROWS; top < k; top += gridDim.x * ROWS) {
        Left left[STEPS];
        Right right[STEPS];
        load_steps(left, u, top + first_row(), k);
        if (on_diagonal) {
            GK_UNROLL for (int s = 0; s < STEPS; s++) multiply_strips<true>(sums, left[s], {});
        } else {
            load_steps(right, v, top + first_row(), k);
            GK_UNROLL for (int s = 0; s < STEPS; s++) multiply_strips<false>(sums, left[s], right[s]);
        }
    }
}

#endif

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
skinny_gram(f64 *__restrict__ partial, const T *__restrict__ u, const T *__restrict__ v, i64 k, i64 p,
            i64 q, i64 u_row, i64 u_column, i64 v_row, i64 v_column) {
    GK_BEGIN();
    const u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32, slice = warp % SLICES;
    const u32 tile = warp / SLICES, across = ((u32)q + 8 * V_STRIPS - 1) / (8 * V_STRIPS);
    u32 u_tile = tile / across, v_tile = tile % across;
    if (SYMMETRIC) {
        // One diagonal after another, which spreads the cheap tiles over the warp schedulers.
        u32 diagonal = 0;
        for (u_tile = tile; u_tile >= across - diagonal; diagonal++) u_tile -= across - diagonal;
        v_tile = u_tile + diagonal;
    }
    const bool on_diagonal = SYMMETRIC && (TILES == 1 || u_tile == v_tile);

    Sums sums = {};
    accumulate(sums, {u, u_row, u_column, (u32)p, u_tile}, {v, v_row, v_column, (u32)q, v_tile}, k,
               on_diagonal);

    f64(*const shares)[4][32] = (f64(*)[4][32])memory;
    partial += blockIdx.x * p * q;
    GK_UNROLL for (int i = 0; i < U_PAIRS; i++)
        GK_UNROLL for (int j = 0; j < V_STRIPS; j++) {
            __syncthreads();
            GK_UNROLL for (int e = 0; e < 4; e++) shares[warp][e][lane] = sums[i][j][e];
            __syncthreads();
            GK_NO_UNROLL for (u32 e = slice; e < 4; e += SLICES) {
                const u32 strip = 2 * i + e / 2, row = Left::column(u_tile, strip, lane / 4);
                const u32 column = Right::column(v_tile, j, lane % 4 * 2 + e % 2);
                if (strip >= U_STRIPS || row >= p || column >= q || (on_diagonal && j < 2 * i)) continue;
                f64 sum = 0;
                for (u32 s = 0; s < SLICES; s++) sum += shares[warp - slice + s][e][lane];
                partial[row * q + column] = sum;
                if (SYMMETRIC && (!on_diagonal || j / 2 > i)) partial[column * q + row] = sum;
            }
        }
}
