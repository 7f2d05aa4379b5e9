// instructions: interprets the instructions of a pass at the GK_E points of one thread.
//
// An instruction is a word of GK_FIELDs, a word for each operand with what belongs to it, then the
// words of its own. Its result stays in `latest`, and may also go to a slot and to an array.
// The generator defines GK_CASES, with one of the GK_APPLY macros for each op and cast.

typedef GK_GLOBAL u8 *gk_pointer;
typedef GK_LOCAL const u32 *gk_words;

#define GK_FIELD(word, name) ((word) >> GK_SHIFT_##name & GK_MASK_##name)
#define GK_ARRAY_OF(word) arrays[GK_FIELD(word, ARRAY)]
#define GK_LONG(at) (words[at] | (u64)words[(at) + 1] << 32)

// Sets `offsets` to where `points` lie in a `place`, and returns the `pc` after its words. A strided
// place has its start, a divider and a stride for each axis from the last, and the first one's stride.
GK_FN u32 gk_locate(i32 *offsets, u32 place, gk_words words, u32 pc, const i32 *points) {
    if (GK_FIELD(place, SOURCE) == GK_DENSE) {
        GK_EACH offsets[e] = points[e];
        return pc;
    }
    u32 rest[GK_E];
    GK_EACH rest[e] = points[e];
    GK_EACH offsets[e] = words[pc];
    ++pc;
    GK_NO_UNROLL for (u32 left = GK_FIELD(place, AXES); left > 1; --left, pc += 4) {
        const gk_axis axis = {words[pc], words[pc + 1], words[pc + 2]};
        GK_EACH {
            const u32 above = gk_quotient(rest[e], axis);
            offsets[e] += (i32)((rest[e] - above * (u32)axis.extent) * words[pc + 3]);
            rest[e] = above;
        }
    }
    GK_EACH offsets[e] += (i32)(rest[e] * words[pc]);
    return pc + 1;
}

#define GK_OPERAND(k, T) gk_get_##T(x[k][e])
#define GK_APPLY(opcode, R, call) case opcode: GK_EACH latest[e] = gk_put_##R(call); break;
#define GK_APPLY1(opcode, f, R, A) GK_APPLY(opcode, R, f(GK_OPERAND(0, A)))
#define GK_APPLY2(opcode, f, R, A, B) GK_APPLY(opcode, R, f(GK_OPERAND(0, A), GK_OPERAND(1, B)))
#define GK_APPLY3(opcode, f, R, A, B, C) \
    GK_APPLY(opcode, R, f(GK_OPERAND(0, A), GK_OPERAND(1, B), GK_OPERAND(2, C)))

GK_SWITCH void gk_interpret(
    gk_words words, u32 pc, GK_LOCAL const gk_pointer *arrays, const i32 *points, int count,
    gk_cell (*slots)[GK_E]
) {
    gk_cell latest[GK_E];
    for (u32 instruction = words[pc++]; instruction; instruction = words[pc++]) {
        const u32 arity = GK_FIELD(instruction, ARITY);
        gk_cell x[3][GK_E];
        i32 offsets[GK_E];
        GK_UNROLL for (int k = 0; k < 3; ++k) {
            if (k >= arity) break;
            const u32 operand = words[pc++], source = GK_FIELD(operand, SOURCE);
            if (source == GK_LATEST) {
                GK_EACH x[k][e] = latest[e];
            } else if (source == GK_SCALAR) {
                gk_cell scalar = gk_cell_of(GK_LONG(pc));
                if (GK_CELL_BYTES == 16 && GK_FIELD(operand, SIZE) == 16) {
                    pc += 2;
                    scalar.at[GK_CELL_BYTES / 16] = GK_LONG(pc);
                }
                pc += 2;
                GK_EACH x[k][e] = scalar;
            } else if (source == GK_SLOT) {
                GK_EACH x[k][e] = slots[GK_FIELD(operand, SLOT)][e];
            } else {
                pc = gk_locate(offsets, operand, words, pc, points);
                gk_load(x[k], GK_ARRAY_OF(operand), GK_FIELD(operand, SIZE), offsets);
            }
        }

        const u32 opcode = GK_FIELD(instruction, OPCODE);
        switch (opcode) {
            GK_CASES
            case GK_COPY: GK_EACH latest[e] = x[0][e]; break;
            case GK_IOTA: GK_EACH latest[e] = gk_cell_of(points[e]); break;
            case GK_PUT:
            case GK_LOOKUP: {
                const u32 place = words[pc++];
                pc = gk_locate(offsets, place, words, pc, points);
                if (opcode == GK_PUT) {
                    gk_store(x[0], count, GK_ARRAY_OF(place), GK_FIELD(place, SIZE), offsets);
                    break;
                }
                GK_UNROLL for (int k = 0; k < 2; ++k) {
                    if (k >= arity) break;
                    const i32 extent = words[pc++], stride = words[pc++];
                    GK_EACH offsets[e] += gk_position(gk_get_i32(x[k][e]), extent, true) * stride;
                }
                gk_load(latest, GK_ARRAY_OF(place), GK_FIELD(place, SIZE), offsets);
            }
        }

        if (GK_FIELD(instruction, KEEPS)) GK_EACH slots[GK_FIELD(instruction, SLOT)][e] = latest[e];
        if (GK_FIELD(instruction, SIZE)) {
            gk_store(latest, count, GK_ARRAY_OF(instruction), GK_FIELD(instruction, SIZE), points);
        }
    }
}
