// scan_access: the only way in which a scan kernel reads its elements and writes its results.
//
// A position counts elements from the start of the kernel's parameter `source` or `out`. The two
// differ only by the gaps in `out`.

#define LOAD(position) source[position]
#define STORE(position, result) (out[position] = (result))
