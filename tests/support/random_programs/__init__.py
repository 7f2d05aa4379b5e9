"""Random array programs, which must give the same values however their work is scheduled.

`programs` writes one as Python source, by applying `rules` to a `draft`. `worlds` runs it in each
mode of fusion and, through `oracle`, on NumPy. `search` does that for many seeds, and shortens a
program that fails.
"""
