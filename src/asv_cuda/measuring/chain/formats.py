"""The number types of the series, and their bytes on the device.

On the host a value is a last axis of one component, or two if it is complex. Floats are float64, so an
F128 holds only what a float64 can. Integers are int64, uint64 if unsigned, or Python's for I128.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Format:
    name: str
    cpp_type: str
    component_size: int
    precision: int = 0
    """Significant bits, or 0 for an integer."""
    components: int = 1

    @property
    def size(self) -> int:
        return self.component_size * self.components

    @property
    def words(self) -> int:
        return -(-self.size // 4)

    def encode(self, values: Array) -> Array:
        """Bytes, along the last axis. Integers wrap, and floats must fit."""
        size = self.component_size
        if size == 16 and self.precision:
            raw = _widen(values)
        elif size == 16:
            raw = np.stack([values % 2**64, (values >> 64) % 2**64], axis=-1).astype("<u8")
        elif self.precision == 8:
            raw = (values.astype("<f4").view("<u4") >> 16).astype("<u2")
        else:
            raw = values.astype(self._native)
        return np.ascontiguousarray(raw).view(np.uint8).reshape(*values.shape[:-1], self.size)

    def decode(self, raw: Array) -> Array:
        raw = np.ascontiguousarray(raw)
        if self.component_size == 16 and self.precision:
            return _narrow(raw.view("<u8"))
        if self.component_size == 16:
            return raw.view("<i8")[..., 1:].astype(object) * 2**64 + raw.view("<u8")[..., :1].astype(object)
        if self.precision == 8:
            return (raw.view("<u2").astype("<u4") << 16).view("<f4").astype(np.float64)
        return raw.view(self._native).astype(f"{self._kind}8")

    def as_numbers(self, values: Array) -> Array:
        """Without the axis of components."""
        return values[..., 0] + 1j * values[..., 1] if self.components == 2 else values[..., 0]

    def as_components(self, numbers: Array) -> Array:
        if self.components == 2:
            return np.stack([numbers.real, numbers.imag], axis=-1)
        return (numbers.astype(object) if self.name == "I128" else numbers)[..., None]

    @property
    def _kind(self) -> str:
        return "f" if self.precision else self.name[0].lower()

    @property
    def _native(self) -> str:
        return f"<{self._kind}{self.component_size}"


_REBIAS = np.uint64((16383 - 1023) << 48)
_SIGN = np.uint64(1 << 63)


def _widen(values: Array) -> Array:
    """Normal float64 numbers as the low and high halves of binary128."""
    bits = values.astype("<f8").view("<u8")
    return np.concatenate([bits << 60, bits & _SIGN | ((bits & ~_SIGN) >> 4) + _REBIAS], axis=-1)


def _narrow(halves: Array) -> Array:
    low, high = halves[..., :1], halves[..., 1:]
    return (high & _SIGN | ((high & ~_SIGN) - _REBIAS) << 4 | low >> 60).view("<f8")


_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}
_UNSIGNED = [Format(f"U{8 * size}", f"unsigned {name}", size) for size, name in _INTEGERS.items()]

FORMATS = {
    each.name: each
    for each in (
        *(Format(f"I{8 * size}", f"signed {name}", size) for size, name in _INTEGERS.items()),
        Format("I128", "__int128", 16),
        Format("F16", "__half", 2, 11),
        Format("BF16", "__nv_bfloat16", 2, 8),
        Format("F32", "float", 4, 24),
        Format("F64", "double", 8, 53),
        Format("F128", "__float128", 16, 113),
        Format("C32", "__half2", 2, 11, components=2),
        Format("CB32", "__nv_bfloat162", 2, 8, components=2),
        Format("C64", "float2", 4, 24, components=2),
        Format("C128", "double2", 8, 53, components=2),
    )
}
"""Those of the warp reductions."""
EVERY = FORMATS | {each.name: each for each in _UNSIGNED}
