"""One module for each group of cases; every module here is found by its name, with - for _.

A module defines `GROUP`, a `Group`. One that times whole processes defines
`measure(session, size) -> list[Row]` instead.
"""
