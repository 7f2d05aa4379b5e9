// scan_access: the parameters of a scan kernel, and how it reads elements and writes results.
//
// A position counts elements from the first. Those of elements and of results differ only by the
// gaps between results. generated.h has these macros for a scan with maps before or after it.

typedef struct {
    i64 outer, n, inner, gap, span, segments, digit_bits, lanes;
} Lines;

#ifndef LOAD

typedef struct { i64 numbers[10]; } gk_job;

#define GK_NUMBER(at) job.numbers[at]
#define GK_SCRATCH spare
#define GK_PARAMETERS \
    GK_ARRAY(RESULT, out), GK_ARRAY(const SOURCE, source), GK_ARRAY(u8, spare), GK_JOB gk_job job
#define GK_BIND_ALL                \
    GK_BIND(RESULT, out);          \
    GK_BIND(const SOURCE, source); \
    GK_BIND(u8, spare);          \
    out += GK_NUMBER(9);

#define LOAD(position) source[position]
#define STORE(position, result) (out[position] = (result))

// For a Vector of scan_chained.h.
#define CAN_LOAD_VECTOR(position) is_aligned(source + (position))
#define LOAD_VECTOR(position, elements) (elements = *(const Vector<SOURCE> *)(source + (position)))
#define CAN_STORE_VECTOR(position) is_aligned(out + (position))
#define STORE_VECTOR(position, results) (*(Vector<RESULT> *)(out + (position)) = (results))
#define PREFETCH(position) prefetch(source + (position))

#endif

// Every scan kernel begins with this.
#define BEGIN_SCAN(Scratch, name)                                                 \
    GK_BIND_ALL                                                                   \
    GK_GLOBAL Scratch *name = (GK_GLOBAL Scratch *)GK_SCRATCH;                    \
    const Lines lines = {GK_NUMBER(0), GK_NUMBER(1), GK_NUMBER(2), GK_NUMBER(3),  \
                         GK_NUMBER(4), GK_NUMBER(5), GK_NUMBER(6), GK_NUMBER(7)};
#define DIGIT GK_NUMBER(8)
