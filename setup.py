"""Builds the Cython core with a C compiler alone, and the CUB sort where nvcc is found."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

sys.path.insert(0, str(Path(__file__).resolve().parent))

from build_nvcc import cuda_extensions

if sys.platform == "win32":
    sys.exit("gpkit-xp does not build on Windows: it needs POSIX, and was tested on Linux x86-64")

# Debug information doubles the build time. CFLAGS, if set, decides instead.
FLAGS = [] if "CFLAGS" in os.environ else ["-O2", "-g0"]
# Each call clears a few small objects, which the C library does faster than GCC's inline code.
FLAGS += ["-fno-builtin-memset", "-fno-plt"]
DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "annotation_typing": False,
    "cdivision": True,
}

core = [
    Extension(".".join(path.with_suffix("").parts), [str(path)], extra_compile_args=FLAGS)
    for path in sorted(Path("gpkit_xp").rglob("*.pyx"))
    if not path.name.startswith("_cub")
]

setup(
    packages=[*find_packages(include=["gpkit_xp*"]), "gpkit_xp._csrc"],
    package_dir={"gpkit_xp._csrc": "csrc"},
    package_data={"": ["py.typed", "*.pyi"], "gpkit_xp._csrc": ["portable/**/*", "cuda/**/*"]},
    include_package_data=False,
    ext_modules=cythonize(
        [*core, *cuda_extensions()], build_dir="build", compiler_directives=DIRECTIVES
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
