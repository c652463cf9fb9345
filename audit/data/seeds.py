"""Random generators that depend on what they are for, never on the order in which work is done."""

import hashlib
import secrets

import numpy as np


def generator(*key: object) -> np.random.Generator:
    digest = hashlib.blake2b("\0".join(map(str, key)).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))


def secure_generator() -> np.random.Generator:
    """For real releases and private models: a cipher under a key from the system, so no output betrays another."""
    from randomgen import ChaCha

    return np.random.Generator(ChaCha(key=secrets.randbits(256), rounds=20))
