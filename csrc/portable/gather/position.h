// position: what an index of type INDEX means on an axis.

// The result is `extent` or more if the index is out of range. An unsigned one never wraps.
GK_FN u64 position_of(INDEX index, i64 extent) {
    const bool is_signed = (INDEX)-1 < (INDEX)1;
    const u64 at = (u64)(i64)index;
    return is_signed && (i64)at < 0 ? at + (u64)extent : at;
}
