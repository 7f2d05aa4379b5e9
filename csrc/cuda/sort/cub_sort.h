// cub_sort: the C interface of cub_sort.cu, which needs no CUDA header.

#include <stddef.h>
#include <stdint.h>

typedef struct {
    void *scratch;         // if null, nothing is sorted and scratch_bytes is set
    size_t scratch_bytes;
    const void *keys;
    void *sorted_keys;
    const uint32_t *tags;  // one per key, moved with it; or null
    uint32_t *sorted_tags;
    uint32_t count;
    int key_bytes;         // 4 or 8
    int floats;            // the keys are floats, without tags; else they are unsigned
    int bits;              // how many of the low bits to sort by
    void *stream;
} gk_radix_job;

// Queues the sort. Returns null, or the CUDA runtime's description of what went wrong.
#ifdef __cplusplus
extern "C"
#endif
const char *gk_radix_sort(gk_radix_job *job);
