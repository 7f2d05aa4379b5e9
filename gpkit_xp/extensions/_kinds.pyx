"""Lets a function of strict arrays take those of `gpkit_xp.numpy`, and return what it was given."""

import functools

from .._core.array cimport Array, BaseArray, wrap


def either_kind(function):
    """Decorate `function`. If any argument is an `ndarray`, so is each array that it returns."""

    @functools.wraps(function)
    def call(*args, **options):
        if first_lenient(args) is None and (not options or first_lenient(options.values()) is None):
            return function(*args, **options)
        named = {name: strict(value) for name, value in options.items()}
        return like([*args, *options.values()], function(*[strict(x) for x in args], **named))

    return call


cdef BaseArray first_lenient(object values):
    for value in values:
        if type(value) is not Array and isinstance(value, BaseArray):
            return value
    return None


cdef object strict(object x):
    return wrap((<BaseArray>x).view) if isinstance(x, BaseArray) else x


cdef object like(list arguments, object result):
    if type(result) is tuple:
        return tuple([like(arguments, one) for one in result])
    if type(result) is not Array:
        return result
    for x in arguments:
        if isinstance(x, BaseArray) and (<BaseArray>x).view is (<Array>result).view:
            return x  # it was given as `out`
    return first_lenient(arguments).showing((<Array>result).view)
