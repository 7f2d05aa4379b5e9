// signature: makes the compiler describe the parameters of the kernel GK_ENTRY.
//
// It is appended to a user's source, so typedefs and macros need no parser of ours. The answer is
// a constant that _backends/cuda/signature.py finds in the binary by its mark.
// Keep: no header is included, and every name starts with gk_ or GK_, beyond the user's macros.

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

#define GK_ANY template <class GK_T>
#define GK_CONSTANT(value) { static constexpr unsigned gk_value = value; };
#define GK_RETURNS(type) static __device__ constexpr type

// The letters are NumPy's kinds, with E for bfloat16, 4 and 5 for FP8, v for void, s for the rest.
GK_ANY struct gk_kind GK_CONSTANT(__is_enum(GK_T) ? 'i' : 's')
GK_ANY struct gk_kind<const GK_T> : gk_kind<GK_T> {};
GK_ANY struct gk_kind<volatile GK_T> : gk_kind<GK_T> {};
GK_ANY struct gk_kind<const volatile GK_T> : gk_kind<GK_T> {};
#define GK_KIND(type, letter) template <> struct gk_kind<type> GK_CONSTANT(letter)
GK_KIND(bool, 'b') GK_KIND(char, 'i') GK_KIND(void, 'v')
GK_KIND(signed char, 'i') GK_KIND(unsigned char, 'u')
GK_KIND(short, 'i') GK_KIND(unsigned short, 'u')
GK_KIND(int, 'i') GK_KIND(unsigned, 'u')
GK_KIND(long, 'i') GK_KIND(unsigned long, 'u')
GK_KIND(long long, 'i') GK_KIND(unsigned long long, 'u')
GK_KIND(float, 'f') GK_KIND(double, 'f') GK_KIND(__half, 'f') GK_KIND(__nv_bfloat16, 'E')
GK_KIND(__nv_fp8_e4m3, '4') GK_KIND(__nv_fp8_e5m2, '5')

GK_ANY struct gk_const GK_CONSTANT(0)
GK_ANY struct gk_const<const GK_T> GK_CONSTANT(1)

struct gk_layout { unsigned gk_letter, gk_size, gk_alignment; };

// Void and incomplete types have size 0.
template <class GK_T, unsigned GK_SIZE = sizeof(GK_T)> GK_RETURNS(gk_layout) gk_whole(int) {
    return {gk_kind<GK_T>::gk_value, GK_SIZE, alignof(GK_T)};
}
GK_ANY GK_RETURNS(gk_layout) gk_whole(...) { return {gk_kind<GK_T>::gk_value, 0, 1}; }

// What an array of the type is made of: for a vector such as float4, its component.
GK_ANY GK_RETURNS(auto) gk_element(int) -> decltype((void)&GK_T::x, gk_layout()) {
    return gk_whole<decltype(GK_T::x)>(0);
}
GK_ANY GK_RETURNS(gk_layout) gk_element(...) { return gk_whole<GK_T>(0); }

struct gk_parameter { unsigned gk_is_pointer, gk_is_const; gk_layout gk_outer, gk_inner; };

GK_ANY struct gk_of {
    GK_RETURNS(gk_parameter) gk_get() { return {0, 1, gk_whole<GK_T>(0), gk_whole<GK_T>(0)}; }
};
GK_ANY struct gk_of<GK_T *> {
    GK_RETURNS(gk_parameter) gk_get() {
        return {1, gk_const<GK_T>::gk_value, gk_whole<GK_T>(0), gk_element<GK_T>(0)};
    }
};
GK_ANY struct gk_of<GK_T *__restrict__> : gk_of<GK_T *> {};
GK_ANY struct gk_of<GK_T &> : gk_of<GK_T *> {};
template <class GK_T, unsigned GK_N> struct gk_of<GK_T (*)[GK_N]> : gk_of<GK_T *> {};

template <unsigned GK_N> struct gk_table {
    char gk_mark[16];
    unsigned gk_count;
    gk_parameter gk_parameters[GK_N + 1];
};

GK_ANY struct gk_kernel;
template <class... GK_T> struct gk_kernel<void (*)(GK_T...)> {
    GK_RETURNS(gk_table<sizeof...(GK_T)>) gk_get() {
        return {"gpkit signature", sizeof...(GK_T), {gk_of<GK_T>::gk_get()...}};
    }
};

typedef gk_kernel<decltype(&GK_ENTRY)> gk_entry;
extern "C" {
__device__ decltype(gk_entry::gk_get()) gk_signature = gk_entry::gk_get();
}
