"""Run the official Array API test suite on one device, and count the results.

    git clone --recurse-submodules https://github.com/data-apis/array-api-tests ~/array-api-tests
    pip install -r ~/array-api-tests/requirements.txt pytest-xdist
    python array_api_tests/run.py ~/array-api-tests --device cuda --examples 25 --workers 8

Arguments after `--` go to pytest, which runs in the checkout.
"""

# The suite's package has this folder's name. The folder has no __init__.py, so it never hides it.

import argparse
import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
OURS = "gpkit_xp"
# Each of our namespaces, and the tests that are expected to fail on it.
FACES = {OURS: "expected_failures.txt", "gpkit_xp.numpy": "expected_failures_numpy.txt"}
VERSION = "2025.12"
OUTCOMES = ("passed", "failed", "expected failures", "skipped")


def parse(arguments: list[str]) -> argparse.Namespace:
    """Read the command line, and check that it names a whole checkout."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", type=Path, help="a checkout of array-api-tests")
    parser.add_argument("--device", help="such as cpu, cuda or opencl (default: the default one)")
    parser.add_argument("--examples", type=int, default=100, help="for each test (default: 100)")
    parser.add_argument("--workers", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--seed", type=int, help="repeat the examples of an earlier run")
    parser.add_argument(
        "--module",
        default=OURS,
        help="another namespace to count, such as gpkit_xp.numpy or array_api_compat.torch",
    )
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:split])
    options.pytest = arguments[split + 1 :]
    options.suite = options.suite.expanduser().resolve()
    if not (options.suite / "array_api_tests" / "stubs.py").is_file():
        parser.error(f"{options.suite} is not a checkout of data-apis/array-api-tests")
    if not (options.suite / "array-api" / "spec" / VERSION).is_dir():
        parser.error(f"the checkout lacks the {VERSION} standard: git submodule update --init")
    if options.device and options.module not in FACES and not options.module.endswith("torch"):
        parser.error(f"--device does not apply to {options.module}, which uses its default device")
    if options.seed is None:
        options.seed = int.from_bytes(os.urandom(3))
    return options


def environment(options: argparse.Namespace, scratch: str) -> dict[str, str]:
    """Return the variables that choose the namespace and the device."""
    variables = os.environ | {
        "ARRAY_API_TESTS_MODULE": options.module,
        "ARRAY_API_TESTS_VERSION": VERSION,
        "HYPOTHESIS_STORAGE_DIRECTORY": scratch,
    }
    if options.module in FACES:
        if options.device:
            variables["GPKIT_DEVICE"] = options.device
        if importlib.util.find_spec(OURS) is None:  # built in place, and not installed
            paths = (str(HERE.parent), os.environ.get("PYTHONPATH"))
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    elif options.device:
        script = (
            f"import torch, {options.module} as xp; torch.set_default_device({options.device!r})"
        )
        variables["ARRAY_API_TESTS_MODULE"] = f"exec('{script}')"
    return variables


def command(options: argparse.Namespace, report: Path) -> list[str]:
    """Return the call of pytest. There is no deadline, because a first call compiles its kernel."""
    words = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--disable-warnings"]
    words += ["-p", "no:cacheprovider"]
    words += ["-o", "testpaths=array_api_tests", f"--junitxml={report}", "--disable-deadline"]
    words += [f"--max-examples={options.examples}", f"--hypothesis-seed={options.seed}"]
    if options.module in FACES:
        words.append(f"--xfails-file={HERE / FACES[options.module]}")
    if options.workers > 1:
        words += [f"--numprocesses={options.workers}", "--dist=worksteal"]
    return words + options.pytest


def count(report: Path) -> Counter[str]:
    """Return how many tests in a JUnit report had each of `OUTCOMES`."""
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            counts["failed"] += 1
        elif skipped is not None:
            counts["expected failures" if skipped.get("type") == "pytest.xfail" else "skipped"] += 1
        elif case.get("name"):  # an interrupted test has none
            counts["passed"] += 1
    return counts


def main(arguments: list[str]) -> int:
    """Run the suite, print the counts, and return pytest's exit status."""
    options = parse(arguments)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        variables = environment(options, scratch)
        pytest = subprocess.Popen(command(options, report), cwd=options.suite, env=variables)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C stops pytest, which still reports
        status = pytest.wait()
        if not report.exists():
            return status or 1
        counts = count(report)
    print(
        f"{options.module} on {options.device or 'its default device'}, standard {VERSION}, "
        f"{options.examples} examples, seed {options.seed}, {time.monotonic() - start:.0f} s: "
        + ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES)
    )
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
