"""How the threads of the numerical libraries wait for work."""

import os

# By default an idle thread spins for milliseconds. On a busy machine it then takes the core from the very thread
# that it waits for. A short spin still bridges the gap between two operations on a quiet one.
SHORT_SPINS = {
    "GOMP_SPINCOUNT": "2000",  # GNU OpenMP: PyTorch, MKL, Numba and scikit-learn on Linux
    "KMP_BLOCKTIME": "0",  # Intel's and LLVM's OpenMP, in milliseconds
    "OPENBLAS_THREAD_TIMEOUT": "16",  # NumPy and SciPy, as a power of two of cycles
}


def spin_briefly() -> None:
    """Call this before the libraries load, which is when they read their settings. The user's own settings stay."""
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in SHORT_SPINS.items():
            os.environ.setdefault(name, value)
