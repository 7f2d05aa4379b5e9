// resize: copies up to three stacks of matrices into larger or smaller ones, in one launch.
//
// Work:     a thread fills 16 bytes of a target. What lies beyond the source's matrices is zero.
// Requires: the targets are contiguous and aligned. T is an unsigned type of the elements' size.
// Cost:     one pass; neighbouring threads read along the rows of the source.

constexpr int PACK = 16 / sizeof(T);

struct Job {
    i64 first_block, size, target_rows, target_columns;
    i64 rows, columns, batch_stride, row_stride, column_stride;  // of the source
};
struct Jobs {
    Job at[3];
};

GK_FN void copy_pack(T *__restrict__ target, const T *__restrict__ source, const Job &job) {
    const u64 first = ((blockIdx.x - job.first_block) * GK_THREADS + threadIdx.x) * PACK;
    if (first >= job.size) return;
    const u64 line = first / (u64)job.target_columns;
    i64 z = line / (u64)job.target_rows, i = line - z * job.target_rows;
    i64 j = first - line * job.target_columns;
    if (i < job.rows && j + PACK <= min(job.columns, job.target_columns)) {
        source += z * job.batch_stride + i * job.row_stride + j * job.column_stride;
        union {
            uint4 bits;
            T at[PACK];
        } pack;
        GK_UNROLL for (int e = 0; e < PACK; e++, source += job.column_stride) pack.at[e] = *source;
        *(uint4 *)(target + first) = pack.bits;
        return;
    }
    T values[PACK];
    GK_UNROLL for (int e = 0; e < PACK; e++) {
        const bool inside = first + e < job.size && i < job.rows && j < job.columns;
        values[e] = inside ? source[z * job.batch_stride + i * job.row_stride + j * job.column_stride] : 0;
        if (++j == job.target_columns) j = 0, i++;
        if (i == job.target_rows) i = 0, z++;
    }
    GK_UNROLL for (int e = 0; e < PACK; e++)
        if (first + e < job.size) target[first + e] = values[e];
}

GK_KERNEL(GK_THREADS)
resize(const Jobs jobs, T *target0, T *target1, T *target2, const T *source0, const T *source1,
       const T *source2) {
    GK_BEGIN();
    if (blockIdx.x < jobs.at[1].first_block)
        copy_pack(target0, source0, jobs.at[0]);
    else if (blockIdx.x < jobs.at[2].first_block)
        copy_pack(target1, source1, jobs.at[1]);
    else
        copy_pack(target2, source2, jobs.at[2]);
}
