"""Random numbers, from the counter-based generator Philox4x32-10.

Element `i` of a draw depends on the seed, the draw's number and `i` alone. The key is the seed. The
128-bit counter holds, from its low end: the block (64 bits), the draw (56) and the attempt (8). A
block's output serves four float32 elements, or two of any other dtype as little-endian 64-bit
words.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from ..backend import B, Family
from ..view import View

ATTEMPTS = 256
INVERTED_BELOW = 10
LONGEST_INVERSION = 100  # only rounding leads so far, and the attempt then fails

Law: TypeAlias = Literal["gamma", "poisson", "binomial"]


class Draw(NamedTuple):
    """One call on a generator."""

    seed: int
    number: int


class Sampling(Family[B]):
    """Each method fills `out`, which is contiguous and not empty."""

    def uniform(self, out: View, draw: Draw) -> None:
        """Fill float32 or float64 with the top 24 or 53 bits of each word, scaled into [0, 1)."""
        raise NotImplementedError

    def normal(self, out: View, draw: Draw) -> None:
        """Fill float32 or float64 with standard normal values: Box-Muller on pairs of words."""
        raise NotImplementedError

    def integers(self, out: View, draw: Draw, low: int, span: int) -> None:
        """Fill with `low + (word * span >> 64)`, for `span` from 1 to 2**64.

        As in Lemire's method, a word is rejected if the low half of that product is less than
        `2**64 % span`, which removes the bias. The same word of the next attempt replaces it.
        """
        raise NotImplementedError

    def by_rejection(self, law: Law, out: View, draw: Draw, parameters: Sequence[View]) -> None:
        """Fill with values of `law`. Element `i` tries block `i` of each attempt until one passes.

        The parameters are valid, contiguous and of the device's widest real dtype, and have one
        element or as many as `out`. Gamma values have that dtype too, and counts are int64.

        "gamma" takes a shape of at least 1, and is Marsaglia and Tsang's method. "poisson" takes
        the rate, and "binomial" the trials and a probability of at most 0.5. With a mean below
        `INVERTED_BELOW` they invert the distribution, and else use Hörmann's transformed rejection.
        """
        raise NotImplementedError
