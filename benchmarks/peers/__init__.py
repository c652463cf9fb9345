"""Outside attacks, as plug-ins. aeon needs an older NumPy and Numba than ours, so `make peers` gives it a venv."""
