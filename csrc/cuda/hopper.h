// hopper: thin wrappers of the sm_90a instructions for barriers, clusters and bulk copies (TMA).
//
// Shared memory is named by 32-bit addresses in the block's own window.

// The driver's CUtensorMap, passed to a kernel by value.
struct GK_ALIGNED(64) TensorMap {
    u64 opaque[16];
};

// True in one lane of a whole warp. Unlike a test of the lane's number, it tells the compiler so,
// which then issues a bulk copy without a loop over lanes.
GK_FN bool is_elected() {
    u32 elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

GK_FN void barrier_init(u32 barrier, u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

GK_FN void barrier_arrive(u32 barrier, u32 count = 1) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(count)
                 : "memory");
}

// Arrives at the barrier with this address in block `rank` of the cluster.
GK_FN void barrier_arrive_at(u32 barrier, u32 rank, u32 count = 1) {
    asm volatile(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
        "mbarrier.arrive.shared::cluster.b64 _, [remote], %2; }" ::"r"(barrier),
        "r"(rank), "r"(count)
        : "memory");
}

// Arrives, and holds the phase open until bulk copies have delivered `bytes`.
GK_FN void barrier_expect(u32 barrier, u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// Waits for the end of the phase with this parity. On a new barrier, parity 1 has already ended.
// A deadlock ends in a trap. Tries are counted, not time, so a paused process comes to no harm.
// With LONG, the thread sleeps for up to a microsecond in each try.
template <bool LONG = false>
GK_FN void barrier_wait(u32 barrier, u32 parity) {
#define TRY(limit) "mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1" limit "; @p bra done;\n"
#define WAIT(limit)                                                                              \
    asm volatile("{ .reg .pred p; .reg .u32 tries;\n" TRY(limit) "mov.u32 tries, 0; again:\n"     \
                 TRY(limit) "add.u32 tries, tries, 1; setp.lt.u32 p, tries, 1 << 26;\n"          \
                 "@p bra again; trap; done: }" ::"r"(barrier), "r"(parity) : "memory")
    if (LONG)
        WAIT(", 1000");
    else
        WAIT("");
#undef WAIT
#undef TRY
}

// Meets every thread of the cluster. It orders no memory but barriers, whose setup has its fence.
GK_FN void cluster_sync() {
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// Orders this thread's ordinary writes to shared memory before later bulk copies.
GK_FN void fence_for_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

GK_FN void prefetch_map(const TensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// How long the L2 cache keeps what a load brings in: as usual, or only until it needs the room.
constexpr u64 EVICT_NORMAL = 0x1000000000000000, EVICT_FIRST = 0x12f0000000000000;

// Asks the box at (x, y, z) into the L2 cache. That is no read: later writes to it are still seen.
GK_FN void prefetch_box(const TensorMap &map, u32 x, u32 y, u32 z) {
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map),
                 "r"(x), "r"(y), "r"(z)
                 : "memory");
}

// Loads the box at (x, y, z), with zeros beyond the tensor's edges. With SHARED it lands at the
// same address, and counts on the same barrier, in each block that has a bit in `blocks`.
template <bool SHARED>
GK_FN void load_box(u32 target, const TensorMap &map, u32 barrier, u32 x, u32 y, u32 z, u16 blocks,
                    u64 eviction) {
    if (SHARED)
        asm volatile(
            "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
            ".multicast::cluster.L2::cache_hint [%0], [%1, {%3, %4, %5}], [%2], %6, %7;"
            ::"r"(target), "l"(&map), "r"(barrier), "r"(x), "r"(y), "r"(z), "h"(blocks), "l"(eviction)
            : "memory");
    else
        asm volatile(
            "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
            ".L2::cache_hint [%0], [%1, {%3, %4, %5}], [%2], %6;"
            ::"r"(target), "l"(&map), "r"(barrier), "r"(x), "r"(y), "r"(z), "l"(eviction)
            : "memory");
}

// Stores the part of the box at (x, y, z) that lies inside the tensor.
GK_FN void store_box(const TensorMap &map, u32 source, u32 x, u32 y, u32 z) {
    asm volatile(
        "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];\n"
        "cp.async.bulk.commit_group;" ::"l"(&map), "r"(source), "r"(x), "r"(y), "r"(z)
        : "memory");
}

// Waits until this thread's stores have read their source.
GK_FN void wait_for_stores() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

// Reads memory that the kernel never writes. Unlike a plain load, it is issued where it stands.
GK_FN f32 load_constant(const f32 *source) {
    f32 value;
    asm volatile("ld.global.f32 %0, [%1];"
                 : "=f"(value)
                 : "l"(__cvta_generic_to_global(source)));
    return value;
}
