"""The kernel cache: private, bounded, rightly keyed, and harmless when the disk fails."""

import errno
import os
import stat
from pathlib import Path

import pytest
from echo import Echo
from processes import finish, run, script

from gpkit_xp._backends.cuda.architecture import Architecture
from gpkit_xp._compiler import cache, sources
from gpkit_xp._spec.errors import DeviceError

pytestmark = pytest.mark.devices("cpu")


def compiles(source="source", options=(), **device):
    """How many times a new process would run the compiler to get this program."""
    backend = Echo(**device)
    wanted = sources.variant("portable/divide.h", source, options)
    assert backend.program(wanted) is backend.program(wanted)
    assert source in backend.program(wanted)
    return backend.compiles


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GPKIT_CACHE_DIR", str(tmp_path))
    return cache.directory()


def test_the_key_is_source_flags_and_toolchain():
    assert [compiles(), compiles()] == [1, 0]
    assert compiles("another") == compiles(options=["-DN=1"]) == 1
    assert compiles(toolchain="compiler 2, arch 1") == 1
    assert cache.key("ab", "c") != cache.key("a", "bc")


def test_the_cuda_toolchain_names_compiler_flags_and_architecture():
    words = Architecture((8, 6)).toolchain().split()
    assert {"NVRTC", "sm_86", "--fmad=false"} <= set(words)


def test_only_the_user_can_reach_it(folder):
    compiles()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    assert [compiles(), compiles()] == [1, 1]


def test_a_link_in_place_of_the_folder_is_not_followed(folder, tmp_path):
    (tmp_path / "elsewhere").mkdir(mode=0o700)
    folder.symlink_to(tmp_path / "elsewhere")
    assert [compiles(), compiles()] == [1, 1]
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:-1] + b"?",
        lambda data: data * 2,
    ],
)
def test_a_damaged_entry_is_built_again(folder, damage):
    compiles()
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [1, 0]


def test_an_entry_that_the_driver_refuses_is_built_again(monkeypatch):
    def refuse(*_):
        raise DeviceError("invalid image")

    compiles()
    monkeypatch.setattr(Echo, "load", refuse)
    assert compiles() == 1


def test_it_is_bounded_and_keeps_what_was_used_last(folder, monkeypatch):
    monkeypatch.setattr(cache, "LIMIT", 50_000)
    cache.store("favourite", bytes(1000))
    for step in range(200):
        cache.store(f"entry{step}", bytes(1000))
        os.utime(folder / f"entry{step}", (step, step))
        assert sum(size for _, size, _ in cache.entries()) <= cache.LIMIT
    assert cache.load("favourite") == cache.load("entry199") == bytes(1000)
    assert cache.load("entry0") is None


def test_a_full_disk_leaves_no_partial_entry(folder, monkeypatch):
    write = Path.write_bytes

    def write_half(path, data):
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert [compiles(), compiles()] == [1, 1]
    assert not list(folder.iterdir())


def test_a_home_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "home").touch()  # not even root can make a folder in a file
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("GPKIT_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert cache.directory().is_relative_to(tmp_path / "home")
    assert [compiles(), compiles()] == [1, 1]


def test_a_claim_keeps_other_processes_off_that_key_until_it_is_closed():
    first, second = cache.key("first"), cache.key("second")
    code = f"""
    from gpkit_xp._compiler import cache
    for key in {first, second}:
        claim = cache.claim(key, 0.05)
        print(claim is not None)
        claim and claim.close()
    """
    with cache.claim(first):
        assert run(code).split() == ["False", "True"]
    assert run(code).split() == ["True", "True"]


def test_eight_processes_fill_and_prune_it_at_once():
    code = """
    import multiprocessing
    from gpkit_xp._compiler import cache
    cache.LIMIT = 1 << 20
    context = multiprocessing.get_context("fork")
    gate = context.Barrier(8)
    def fill():
        gate.wait()
        for step in range(200):
            key, payload = cache.key(str(step % 40)), bytes([step % 40]) * 50_000
            assert cache.load(key) in (None, payload)
            cache.store(key, payload)
    workers = [context.Process(target=fill) for _ in range(8)]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
    print({worker.exitcode for worker in workers})
    """
    assert run(code, OPENBLAS_NUM_THREADS=1) == "{0}\n"
    payloads = [cache.load(Path(path).name) for _, _, path in cache.entries()]
    assert payloads
    assert None not in payloads


@pytest.mark.devices("cuda")
def test_processes_share_real_kernels_and_survive_truncation(device, folder):
    code = "print(float(xp.sum(xp.ones(8))), E.counters()['compiles'] > 0)"
    for process in [script(code, GPKIT_DEVICE=device) for _ in range(3)]:
        assert finish(process)[0].startswith("8.0")
    assert run(code, GPKIT_DEVICE=device) == "8.0 False\n"
    for entry in folder.iterdir():
        os.truncate(entry, entry.stat().st_size // 2)
    assert run(code, GPKIT_DEVICE=device) == "8.0 True\n"
