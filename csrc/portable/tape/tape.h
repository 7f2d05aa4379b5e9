// tape: interprets maps, writes and folds, so that they need no kernel of their own.
//
// Work:     `job.words` is a list of passes, which `_compiler/tape.pyx` writes. A pass runs some
//           instructions at each of its points, GK_E points to a thread, and may fold their result.
//           A map goes over its points as a fold of one row would.
// Requires: with several passes, there is one group. Indices and offsets fit in 31 bits.
// Keep:     a fold has the order of reduce.h and reduce_merge.h, and so their bits.
// Cost:     each operand moves once for each use, mostly through the cache; bound by instructions.
#include "portable/tape/cells.h"
#include "portable/tape/any_fold.h"
#include "portable/tape/instructions.h"

typedef struct { u32 words[GK_WORDS]; } gk_job;

#define GK_OF_FOLD(name) words[record + GK_RECORD_##name]
#define GK_BLOCK 8

#if GK_CUDA
#define GK_BOUNDS GK_THREADS, 3  // groups on a unit. With fewer it waits more; with more it spills
#else
#define GK_BOUNDS GK_THREADS
#endif

GK_KERNEL(GK_BOUNDS) gk_tape(GK_PARAMETERS) {
    GK_BEGIN();
    GK_SHARED gk_pointer arrays[GK_ARRAYS];
    GK_SHARED gk_any_state states[GK_THREADS];
    if (GK_THREAD == 0) { GK_LIST_ARRAYS }
#if GK_CUDA
    const gk_words words = job.words;
#else
    GK_SHARED u32 words[GK_WORDS];  // a pointer to the job would make each thread copy it
    for (u32 at = GK_THREAD; at < GK_WORDS; at += GK_THREADS) words[at] = job.words[at];
    GK_BARRIER();
#endif
    gk_cell slots[GK_SLOTS][GK_E];

    for (u32 pass = 0; words[pass + GK_PASS_BLOCKS]; pass = words[pass + GK_PASS_NEXT]) {
        GK_MEMORY_BARRIER();
        const u32 record = words[pass + GK_PASS_FOLD], fold = GK_OF_FOLD(NUMBER);
        const u32 length = words[pass + GK_PASS_LENGTH];
        const u32 lanes = record ? GK_OF_FOLD(LANES) : GK_THREADS;
        const u32 apart = record ? GK_OF_FOLD(APART) : 1;  // how far neighbouring lanes' threads are
        const u32 lane = GK_THREAD / apart & (lanes - 1);

        for (u32 block = GK_GROUP; block < words[pass + GK_PASS_BLOCKS]; block += GK_GROUPS) {
            u32 result = 0, part = block, span = GK_THREADS * GK_E, chunk = 1, segments = 1;
            gk_any_state state, other;
            if (record) {
                span = GK_OF_FOLD(SPAN), chunk = GK_OF_FOLD(CHUNK), segments = GK_OF_FOLD(SEGMENTS);
                part = block % segments;
                result = block / segments * (GK_THREADS / lanes);
                result += apart > 1 ? GK_THREAD & (apart - 1) : GK_THREAD / lanes;
                gk_start_any(fold, &state);
            }
            const bool is_live = !record || result < GK_OF_FOLD(RESULTS);
            const u32 stop = min(part * span + span, length), end = is_live ? stop : 0;
            const bool merges = record && GK_OF_FOLD(MERGES);

            const u32 step = chunk == 1 ? lanes : 1;  // a chunk is one element, or GK_E
            for (u32 first = part * span; first < stop && !merges; first += lanes * GK_E) {
                const u32 j = first + lane * chunk;
                i32 points[GK_E];
                int count = 0;
                GK_EACH {
                    // Past the end, take the first point: all threads then go the same way.
                    count += j + e * step < end;
                    points[e] = j + e * step < end ? result * length + j + e * step : 0;
                }
                const u32 place = record + GK_RECORD_WORDS;
                if (record) gk_locate(points, words[place], words, place + 1, points);
                gk_interpret(words, pass + GK_PASS_WORDS, arrays, points, count, slots);
                if (record) gk_push_any(fold, &state, slots[0], count, j, step);
            }
            if (!record) continue;

            GK_GLOBAL gk_any_state *parts = (GK_GLOBAL gk_any_state *)arrays[GK_OF_FOLD(PARTS)];
            if (!merges) gk_close_any(fold, &state);
            for (u32 next = lane; next < end && merges; next += GK_BLOCK * lanes) {
                gk_any_state run = parts[result * length + next];
                for (u32 b = 1; b < GK_BLOCK && next + b * lanes < end; ++b) {
                    other = parts[result * length + next + b * lanes];
                    gk_merge_any(fold, &run, &other);
                }
                if (next == lane) state = run;
                else gk_merge_any(fold, &state, &run);
            }
            for (u32 distance = 1; distance < lanes; distance *= 2) {
                if ((lane & (2 * distance - 1)) == distance) states[GK_THREAD] = state;
                GK_BARRIER();
                if ((lane & (2 * distance - 1)) == 0) {
                    other = states[GK_THREAD + distance * apart];
                    gk_merge_any(fold, &state, &other);
                }
            }
            if (is_live && lane == 0 && segments > 1) {
                parts[result * segments + part] = state;
            } else if (is_live && lane == 0) {
                const u32 target = GK_OF_FOLD(TARGET), rounding = GK_OF_FOLD(ROUNDING);
                const i32 at[GK_E] = {(i32)result};
                const gk_cell divisor = gk_cell_of(GK_LONG(record + GK_RECORD_DIVISOR));
                gk_cell value[GK_E] = {gk_finish_any(fold, &state, divisor)};
#if GK_LEVEL > 0
                if (rounding == 1) value[0] = gk_put_f16(cast_f32_f16(gk_get_f32(value[0])));
                if (rounding == 2) value[0] = gk_put_bf16(cast_f32_bf16(gk_get_f32(value[0])));
#endif
                gk_store(value, 1, GK_ARRAY_OF(target), GK_FIELD(target, SIZE), at);
            }
            GK_BARRIER();
        }
    }
}
