"""A device whose programs are their sources, for tests of building and caching."""

from gpkit_xp._backends.gpu.backend import KernelBackend


class Echo(KernelBackend):
    group_size = 1

    def __init__(self, toolchain="compiler 1, arch 1"):
        super().__init__(0, "echo", 0, {})
        self.toolchain = lambda: toolchain

    def build(self, source, options):
        return source, source.encode()

    def load(self, binary, source, options):
        return binary.decode()

    def entry(self, program, name):
        return program, name
