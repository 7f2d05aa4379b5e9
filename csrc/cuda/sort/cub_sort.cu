// cub_sort: CUB's stable device-wide radix sort, behind one C function. Built ahead of time by
// nvcc, because NVRTC would need CUB's headers and seconds of the user's time.
//
// Requires: the device's primary context is current; count < 2^32; no two arrays overlap.
// Keep:     the instantiations few. Each costs seconds of build time on every architecture, so
//           other dtypes and descending order are encoded as unsigned keys (cub_keys.h).

#include <cub/device/device_radix_sort.cuh>

#include "cub_sort.h"

namespace {

template <typename Key>
cudaError_t sort_keys(gk_radix_job *job) {
    return cub::DeviceRadixSort::SortKeys(
        job->scratch, job->scratch_bytes, (const Key *)job->keys, (Key *)job->sorted_keys,
        job->count, 0, job->bits, (cudaStream_t)job->stream);
}

template <typename Key>
cudaError_t sort_pairs(gk_radix_job *job) {
    return cub::DeviceRadixSort::SortPairs(
        job->scratch, job->scratch_bytes, (const Key *)job->keys, (Key *)job->sorted_keys,
        job->tags, job->sorted_tags, job->count, 0, job->bits, (cudaStream_t)job->stream);
}

cudaError_t dispatch(gk_radix_job *job) {
    const bool wide = job->key_bytes == 8;
    if (job->tags) return wide ? sort_pairs<uint64_t>(job) : sort_pairs<uint32_t>(job);
    if (job->floats) return wide ? sort_keys<double>(job) : sort_keys<float>(job);
    return wide ? sort_keys<uint64_t>(job) : sort_keys<uint32_t>(job);
}

}  // namespace

const char *gk_radix_sort(gk_radix_job *job) {
    const cudaError_t status = dispatch(job);
    if (status == cudaSuccess) return nullptr;
    cudaGetLastError();  // or the next call would report this failure as its own
    return cudaGetErrorString(status);
}
