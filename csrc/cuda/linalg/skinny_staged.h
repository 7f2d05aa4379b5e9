// skinny_staged: the main loop of skinny_gram where the sums fill the registers.
//
// Work:     the rows of a turn pass through one of STAGES buffers in shared memory. The copy engine,
//           where there is one, fills it if the rows are aligned and all there; else the threads do.
// Requires: a width holds the columns of every tile. A pitch is at least that, and an odd multiple
//           of 32 bytes. The sums of the columns that stay unset are never stored.

#include "cuda/hopper.h"

constexpr int V_START = SYMMETRIC ? 0 : ROWS * U_PITCH, STAGE = V_START + ROWS * V_PITCH;
constexpr bool IN_BULK = GK_ARCH >= 900 && U_PACK * sizeof(T) == 16 && V_PACK * sizeof(T) == 16;
// Beyond 512 threads on a multiprocessor, there are no registers to spare for a second step.
constexpr int UNROLLED_STEPS = THREADS * RESIDENT > 512 ? 1 : 2, UNROLLED_COPIES = IN_BULK ? 1 : 4;

// Starts to copy ROWS rows, with zeros for those beyond `rows`. With TRANSPOSED, neighbouring
// threads go down a column.
template <int PACK, int WIDTH, int PITCH, bool TRANSPOSED>
GK_FN void fetch_by_threads(T *target, const Operand &x, i64 top, u32 rows) {
    constexpr u32 PACKS = WIDTH / PACK, BYTES = PACK * sizeof(T);
    constexpr u32 DOWN = !TRANSPOSED ? 1 : ROWS % 8 ? 4 : 8;
    const T *first = x.data + top * x.row_stride;
#pragma unroll UNROLLED_COPIES
    for (u32 at = threadIdx.x; at < ROWS * PACKS; at += THREADS) {
        const u32 row = at / (DOWN * PACKS) * DOWN + at % DOWN, column = at / DOWN % PACKS * PACK;
        if (column >= x.columns) continue;
        const T *source = first + min(row, rows - 1) * x.row_stride + column * (PACK > 1 ? 1 : x.column_stride);
        const u32 to = __cvta_generic_to_shared(target + row * PITCH + column), filled = row < rows ? BYTES : 0;
        if constexpr (BYTES == 16)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                         ::"r"(to), "l"(source), "r"(filled) : "memory");
        else
            asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                         ::"r"(to), "l"(source), "n"(BYTES), "r"(filled) : "memory");
    }
}

// Each warp asks for a few rows.
template <int PITCH>
GK_FN void fetch_in_bulk(T *target, const Operand &x, i64 top, u32 barrier) {
    GK_NO_UNROLL for (u32 row = threadIdx.x % 32 * (THREADS / 32) + threadIdx.x / 32; row < ROWS; row += THREADS)
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"((u32)__cvta_generic_to_shared(target + row * PITCH)),
                     "l"(x.data + (top + row) * x.row_stride), "r"(x.columns * (u32)sizeof(T)), "r"(barrier)
                     : "memory");
}

template <class Part>
GK_FN Part load_step(const T *first) {
    Part part;
    GK_UNROLL for (int i = 0; i < Part::LOADS; i++)
        part.packs[i] = *(const Pack<Part::PACK> *)(first + 8 * Part::PACK * i);
    return part;
}

template <bool DIAGONAL>
GK_FN void multiply_stage(Sums &sums, const T *u, const T *v) {
#pragma unroll UNROLLED_STEPS
    for (int step = 0; step < STEPS; step++)
        multiply_strips<DIAGONAL>(sums, load_step<Left>(u + 4 * step * U_PITCH),
                                  load_step<Right>(v + 4 * step * V_PITCH));
}

GK_FN void accumulate(Sums &sums, const Operand &u, const Operand &v, i64 k, bool on_diagonal) {
    __shared__ u64 arrivals[STAGES];
    const u32 barriers = __cvta_generic_to_shared(arrivals), g = threadIdx.x % 32 / 4;
    if (IN_BULK && threadIdx.x < STAGES) {
        barrier_init(barriers + 8 * threadIdx.x, 1);
        fence_for_copies();
    }
    const u32 u_first = first_row() * U_PITCH + Left::column(u.tile, 0, g);
    const u32 v_first = V_START + first_row() * V_PITCH + Right::column(v.tile, 0, g);
    const u32 turns = ((k + ROWS - 1) / ROWS - blockIdx.x + gridDim.x - 1) / gridDim.x;
    const u32 bulk_turns = IN_BULK ? (k / ROWS - blockIdx.x + gridDim.x - 1) / gridDim.x : 0;

    // Each turn starts to fetch one stage and multiplies the one that it fetched STAGES - 1 before.
    GK_NO_UNROLL for (u32 turn = 0; turn < turns + STAGES - 1; turn++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        __syncthreads();
        const i64 top = ((i64)turn * gridDim.x + blockIdx.x) * ROWS;
        T *stage = (T *)memory + turn % STAGES * STAGE;
        if (IN_BULK && turn < bulk_turns) {
            const u32 barrier = barriers + turn % STAGES * 8;
            if (threadIdx.x == 0)
                barrier_expect(barrier, ROWS * sizeof(T) * (u.columns + (SYMMETRIC ? 0 : v.columns)));
            fetch_in_bulk<U_PITCH>(stage, u, top, barrier);
            if (!SYMMETRIC) fetch_in_bulk<V_PITCH>(stage + V_START, v, top, barrier);
        } else if (turn < turns) {
            const u32 rows = min(k - top, (i64)ROWS);
            fetch_by_threads<U_PACK, U_WIDTH, U_PITCH, U_TRANSPOSED>(stage, u, top, rows);
            if (!SYMMETRIC)
                fetch_by_threads<V_PACK, V_WIDTH, V_PITCH, V_TRANSPOSED>(stage + V_START, v, top, rows);
        }
        asm volatile("cp.async.commit_group;" ::: "memory");
        if (turn < STAGES - 1) continue;

        const u32 ready = turn - (STAGES - 1);
        if (IN_BULK && ready < bulk_turns) barrier_wait(barriers + ready % STAGES * 8, ready / STAGES % 2);
        __syncwarp();
        stage = (T *)memory + ready % STAGES * STAGE;
        if (on_diagonal)
            multiply_stage<true>(sums, stage + u_first, stage + v_first);
        else
            multiply_stage<false>(sums, stage + u_first, stage + v_first);
    }
}
