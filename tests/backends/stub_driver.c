// A stand-in for libcuda.so.1, so that the cuda backend's host code runs without a GPU.
//
// Device memory is host memory, no kernel runs but the courier, and every stream is always done,
// unless `stub_stalled` is set: then GPU 0 finishes nothing, and its queue fills.
// The environment chooses the faults: STUB_VERSION, STUB_INIT (cuInit's status), STUB_GPUS,
// STUB_MAJOR, STUB_L2_MB, STUB_DOUBLE_RATIO, STUB_PEERS (0 if GPUs cannot reach each other), and
// STUB_PEER_STATUS (that of cuCtxEnablePeerAccess).
// A test sets `stub_launch_status` or `stub_stack_bytes`, and reads the counts of live objects.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_CONTEXT = 201 };
enum { HOST = 1, DEVICE = 2, BLOCKS = 4096, CAPACITY = 256 << 20, QUEUE = 1024 };

typedef struct { char *start; size_t size; int type, gpu; } Block;

int stub_launch_status;
long stub_stack_bytes;  // of the device's memory, which a launch needs free
_Atomic long stub_launches, stub_events, stub_streams, stub_waits, stub_syncs, stub_bytes;
_Atomic long stub_most_shared;  // that any kernel was allowed
_Atomic long stub_device_syncs, stub_per_thread_copies, stub_modules, stub_translations;
_Atomic long stub_allocations, stub_deliveries, stub_early_starts;

_Atomic long stub_stalled, stub_waiting;  // the second is set once a thread waits for GPU 0
char stub_order[256];                     // the first records, waits and copies, each with its GPU

static Block blocks[BLOCKS];
static char contexts[8];
static void *courier;
static _Thread_local char *current;

#define IN_CONTEXT if (!current) return INVALID_CONTEXT

static int setting(const char *name, int otherwise) {
    return getenv(name) ? atoi(getenv(name)) : otherwise;
}

static void note(char what) {
    const char entry[] = {what, '0' + (current - contexts), 0};
    if (strlen(stub_order) < sizeof stub_order / 2) strcat(stub_order, entry);
}

static void wait_while_stalled(void) {
    for (int waited = 0; stub_stalled && current == contexts; waited++) {
        stub_waiting = 1;
        if (waited == 20000) abort();  // no other thread could run to end it
        usleep(1000);
    }
}

static Block *block_at(char *address, size_t size) {
    for (Block *b = blocks; b < blocks + BLOCKS; b++)
        if (b->start && address >= b->start && address + size <= b->start + b->size) return b;
    return 0;
}

static int allocate(char **address, size_t size, int type) {
    IN_CONTEXT;
    if (type == DEVICE && stub_bytes + size > CAPACITY) return OUT_OF_MEMORY;
    for (Block *b = blocks; b < blocks + BLOCKS; b++)
        if (!b->start) {
            *address = aligned_alloc(256, (size + 255) / 256 * 256);
            *b = (Block){*address, size, type, current - contexts};
            stub_allocations++;
            stub_bytes += type == DEVICE ? size : 0;
            return 0;
        }
    return OUT_OF_MEMORY;
}

static int copy(void *target, void *source, size_t size, char *on_device, void *stream) {
    IN_CONTEXT;
    stub_per_thread_copies += stream == (void *)2;
    if (!block_at(on_device, size)) return INVALID_VALUE;
    memcpy(target, source, size);
    return 0;
}

static int create(void **handle, _Atomic long *live) {
    IN_CONTEXT;
    *handle = malloc(sizeof current);
    *(char **)*handle = current;
    ++*live;
    return 0;
}

static int destroy(void *handle, _Atomic long *live) {
    free(handle);
    --*live;
    return 0;
}

int cuGetErrorName(int status, const char **name) { *name = "CUDA_ERROR_STUB"; return 0; }
int cuGetErrorString(int status, const char **words) { *words = "a staged fault"; return 0; }
int cuDriverGetVersion(int *version) { *version = setting("STUB_VERSION", 13000); return 0; }

int cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && !*visible ? NO_DEVICE : setting("STUB_INIT", 0);
}

int cuDeviceGetCount(int *count) { *count = setting("STUB_GPUS", 1); return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Stub GPU"); return 0; }
int cuDeviceTotalMem_v2(size_t *size, int device) { *size = 2L * CAPACITY; return 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    switch (attribute) {
    case 8: *value = 48 << 10; break;
    case 16: *value = 132; break;
    case 38: *value = setting("STUB_L2_MB", 50) << 20; break;
    case 75: *value = setting("STUB_MAJOR", 9); break;
    case 76: *value = 0; break;
    case 87: *value = setting("STUB_DOUBLE_RATIO", 2); break;
    case 97: *value = 227 << 10; break;
    default: *value = 1;
    }
    return 0;
}

int cuDevicePrimaryCtxRetain(char **context, int device) { *context = contexts + device; return 0; }
int cuCtxGetCurrent(char **context) { *context = current; return 0; }
int cuCtxSetCurrent(char *context) { current = context; return 0; }
int cuCtxSynchronize(void) { IN_CONTEXT; stub_device_syncs++; return 0; }

int cuMemGetInfo_v2(size_t *unused, size_t *total) {
    IN_CONTEXT;
    *unused = CAPACITY - stub_bytes, *total = 2L * CAPACITY;  // another process holds half
    return 0;
}

int cuMemAlloc_v2(char **address, size_t size) { return allocate(address, size, DEVICE); }
int cuMemHostAlloc(char **address, size_t size, unsigned f) { return allocate(address, size, HOST); }

int cuMemFree_v2(char *address) {
    IN_CONTEXT;
    Block *b = block_at(address, 1);
    if (!b || b->start != address) abort();
    stub_bytes -= b->type == DEVICE ? b->size : 0;
    b->start = 0;
    free(address);
    return 0;
}

int cuMemFreeHost(char *address) { return cuMemFree_v2(address); }
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t n, void *s) {
    return copy(to, from, n, to, s);
}

int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t n, void *s) {
    return copy(to, from, n, from, s);
}

int cuDeviceCanAccessPeer(int *can, int a, int b) { *can = setting("STUB_PEERS", 1); return 0; }
int cuCtxEnablePeerAccess(char *peer, unsigned flags) { return setting("STUB_PEER_STATUS", 0); }

int cuMemcpyPeerAsync(char *to, char *ours, char *from, char *theirs, size_t n, void *stream) {
    const Block *target = block_at(to, n), *source = block_at(from, n);
    if (!target || !source) return INVALID_VALUE;
    if (contexts + target->gpu != ours || contexts + source->gpu != theirs) return INVALID_CONTEXT;
    note('c');
    memcpy(to, from, n);
    return 0;
}

int cuPointerGetAttribute(int *value, int attribute, char *address) {
    Block *b = block_at(address, 1);
    if (!b) return INVALID_VALUE;
    *value = attribute == 2 ? b->type : b->gpu;
    return 0;
}

int cuPointerGetAttributes(unsigned count, int *attributes, int **values, char *address) {
    if (cuPointerGetAttribute(values[0], attributes[0], address)) *values[0] = 0;
    return 0;
}

int cuModuleLoadData(void **module, const char *image) {
    const int is_code = !memcmp(image, "\177ELF", 4), is_ptx = !is_code && strstr(image, "\n.target");
    stub_translations += is_ptx;
    return is_code || is_ptx ? create(module, &stub_modules) : INVALID_VALUE;
}

int cuModuleUnload(void *module) { IN_CONTEXT; return destroy(module, &stub_modules); }

int cuModuleGetFunction(void **function, void *module, const char *name) {
    *function = module;
    if (!strcmp(name, "deliver")) courier = module;
    return 0;
}

int cuFuncGetAttribute(int *value, int attribute, void *function) { *value = 1024; return 0; }

int cuFuncSetAttribute(void *function, int attribute, int value) {
    if (value > stub_most_shared) stub_most_shared = value;
    return 0;
}

int cuTensorMapEncodeTiled(char *map) { return (size_t)map % 64 ? INVALID_VALUE : 0; }

// What csrc/cuda/courier.h does.
static void deliver(uint64_t *words, const unsigned char *source, int64_t nbytes) {
    for (int64_t at = 0; at < nbytes; at++)
        words[at / 4] |= 1ULL << 32 | (uint64_t)source[at] << 8 * (at % 4);
    stub_deliveries++;
}

typedef struct { unsigned shape[7]; void *stream, *attributes; unsigned attribute_count; } Config;

int cuLaunchKernelEx(Config *config, char **function, void ***arguments) {
    static long queued;
    if (stub_bytes + stub_stack_bytes > CAPACITY) return OUT_OF_MEMORY;
    if (function == courier) deliver(*arguments[0], *arguments[1], (int64_t)*arguments[2]);
    stub_early_starts += config->attribute_count;
    if (stub_stalled && current == contexts && ++queued > QUEUE) wait_while_stalled();
    stub_launches++;
    return *function == current ? stub_launch_status : INVALID_CONTEXT;
}

int cuStreamCreate(void **stream, unsigned flags) { return create(stream, &stub_streams); }
int cuStreamDestroy_v2(void *stream) { return destroy(stream, &stub_streams); }
int cuStreamGetCtx(char **stream, char **context) { *context = *stream; return 0; }
int cuStreamQuery(void *stream) { IN_CONTEXT; return 0; }
int cuStreamSynchronize(void *stream) { IN_CONTEXT; stub_syncs++; return 0; }
int cuStreamWaitEvent(void *stream, void *event, unsigned f) { note('w'); stub_waits++; return 0; }
int cuEventCreate(void **event, unsigned flags) { return create(event, &stub_events); }
int cuEventDestroy_v2(void *event) { return destroy(event, &stub_events); }
int cuEventQuery(void *event) { return 0; }
int cuEventSynchronize(void *event) { wait_while_stalled(); return 0; }

int cuEventRecord(char **event, void *stream) {
    note('r');
    return *event == current ? 0 : INVALID_CONTEXT;
}

int cuCtxRecordEvent(char *context, char **event) {
    if (setting("STUB_VERSION", 13000) < 12050) abort();  // such a driver lacks this function
    return *event == context ? 0 : INVALID_VALUE;
}

int cuEventElapsedTime(float *elapsed, void *start, void *end) { *elapsed = 1; return 0; }
