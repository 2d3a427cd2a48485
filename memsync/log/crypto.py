"""The libsodium calls that memsync makes, each with its domain prefix."""

from __future__ import annotations

import os

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from memsync.log.codec import domain

_NONCE = 24


class KeyPair:
    """An Ed25519 key that signs, and opens what is sealed to it: a device, invite or root."""

    def __init__(self, seed: bytes | None = None) -> None:
        self.seed = seed or os.urandom(32)
        self.public, self._secret = sodium.crypto_sign_seed_keypair(self.seed)

    def sign(self, purpose: str, data: bytes) -> bytes:
        return sodium.crypto_sign(domain(purpose) + data, self._secret)[:64]

    def unseal(self, box: bytes) -> bytes | None:
        try:
            return sodium.crypto_box_seal_open(
                box,
                sodium.crypto_sign_ed25519_pk_to_curve25519(self.public),
                sodium.crypto_sign_ed25519_sk_to_curve25519(self._secret),
            )
        except CryptoError:
            return None


def is_signed(public: bytes, purpose: str, data: bytes, signature: bytes) -> bool:
    # The binding reads 32 bytes of key whatever it is given.
    if len(public) != 32 or len(signature) != 64:
        return False
    try:
        sodium.crypto_sign_open(signature + domain(purpose) + data, public)
    except CryptoError:
        return False
    return True


def seal(public: bytes, secret: bytes) -> bytes | None:
    """A box that only the holder of `public` can open, or None if that is no usable key."""
    try:
        return sodium.crypto_box_seal(secret, sodium.crypto_sign_ed25519_pk_to_curve25519(public))
    except CryptoError:
        return None


def encrypt(key: bytes, team: bytes, plain: bytes) -> bytes:
    nonce = os.urandom(_NONCE)
    return nonce + sodium.crypto_aead_xchacha20poly1305_ietf_encrypt(
        plain, domain("body") + team, nonce, key
    )


def decrypt(key: bytes, team: bytes, body: bytes) -> bytes | None:
    if len(body) < _NONCE + 16:
        return None
    try:
        return sodium.crypto_aead_xchacha20poly1305_ietf_decrypt(
            body[_NONCE:], domain("body") + team, body[:_NONCE], key
        )
    except CryptoError:
        return None
