import argparse
from importlib import import_module

from benchmarks.speed import SECTIONS, timed_python

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"Any of {', '.join(SECTIONS)}. Default: all.")
parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
arguments = parser.parse_args()
if arguments.device == "cuda" and not arguments.sections:
    print(timed_python("-m", "pytest", "-q", "-m", "gpu", "tests/gpu")[1], flush=True)
print("| Task | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|")
for section in arguments.sections or SECTIONS:
    for timing in import_module(f"benchmarks.speed.{section}").measure(arguments.device):
        print(timing, flush=True)
