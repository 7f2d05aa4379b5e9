// maths/half: the functions that work on the bits of a 16-bit float.
//
// Templates: _compiler/maths.py copies each function that a kernel calls. T is f16 or bf16, and
// T_INF the bits of its infinity.

GK_FN T gk_nextafter(T a, T b) {
    const i32 a_size = a & 0x7fff, b_size = b & 0x7fff;
    if (a_size > T_INF || b_size > T_INF) return 0x7fff;
    if (a == b || (a_size | b_size) == 0) return b;
    if (a_size == 0) return (b & 0x8000) | 1;
    return a_size < b_size && ((a ^ b) & 0x8000) == 0 ? a + 1 : a - 1;
}
