"""The attributes that a catalogue gives its kinds, and their values as people type them."""

import math
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from testbed.inputs.spec import Spec, suggestion
from testbed.inputs.units import BYTES, MBPS, MILLISECONDS, NUMBER, Unit

GIB = Unit("GiB", {**BYTES.sizes, "tb": Decimal(10**12), "tib": Decimal(2**40)}, "4GiB or 512MB")
UNITS = {
    "number": NUMBER,
    "count": NUMBER,
    "delay": MILLISECONDS,
    "bandwidth": MBPS,
    "memory": GIB,
}
LARGEST = 1e12
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Value = float | int | bool | str | None  # None: no reference, no text, or an unlimited amount
Scalar = bool | int | float | str
Words = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda words: (words,) if isinstance(words, str) else words,
        json_schema_input_type=str | list[str],
    ),
]


class Fit(Spec):
    """How a generated requirement takes this attribute from the solution planted in it."""

    value: Scalar
    slack: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] = (1, 1)
    chance: float = Field(1, ge=0, le=1)


class Attribute(Spec):
    type: Literal[
        "number", "count", "delay", "bandwidth", "memory", "flag", "choice", "reference", "text"
    ]
    default: Scalar | None = None
    required: bool = False
    internal: bool = False
    capacity: bool = False
    least: Scalar | None = None
    most: Scalar | None = None
    of: Words = ()
    to: Words = ()
    scale: Scalar | None = None
    sample: tuple[Scalar, ...] = ()
    fit: Fit | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for key, owner in (("of", "choice"), ("to", "reference")):
            if bool(getattr(self, key)) != (self.type == owner):
                raise ValueError(f"`{key}` and `type: {owner}` go together; give both or neither")
        for key in ("capacity", "least", "most", "scale"):
            if getattr(self, key) and self.type not in UNITS:
                raise ValueError(f"a {self.type} has no `{key}`; remove it")
        if self.type == "reference" and (self.default is not None or self.sample):
            raise ValueError("a reference has no `default` or `sample`; remove it")
        if self.internal and (self.required or self.sample or self.fit):
            raise ValueError("only rules set an internal attribute; remove required, sample, fit")
        if self.fit and self.type == "text":
            raise ValueError("rules cannot read a text, so it has no `fit`; remove it")
        if self.scale is not None and not self.amount(self.scale):
            raise ValueError("`scale` should be greater than 0")
        for value in (self.default, self.least, self.most, *self.sample):
            try:
                if value is not None:
                    self.parse(value)
            except ValueError as error:
                raise ValueError(f"{value!r} {error}") from None
        return self

    def initial(self) -> Value:
        """The value where none is given."""
        if self.default is not None:
            return self.parse(self.default)
        if self.type in UNITS:
            return 0 if self.type == "count" else 0.0
        return self.of[0] if self.of else False if self.type == "flag" else None

    def amount(self, value: object) -> float:
        return UNITS[self.type].parse(value)

    def parse(self, value: object) -> Value:
        if isinstance(value, dict | list):
            raise ValueError("should be a single value")
        word = str(value).strip().casefold()
        if self.type == "flag":
            if word not in _FLAGS:
                raise ValueError("should be true or false")
            return _FLAGS[word]
        if self.type == "choice":
            for choice in self.of:
                if choice.casefold() == word:
                    return choice
            raise ValueError(f"is not a choice here; {suggestion(value, self.of)}")
        if self.type not in UNITS:
            return str(value)
        if word == "unlimited" and str(self.default).casefold() == word and not self.capacity:
            return None
        return self._bounded(self.amount(value))

    def _bounded(self, amount: float) -> float:
        if self.least is not None and amount < self.amount(self.least):
            raise ValueError(f"should be at least {self.least}")
        if amount > (LARGEST if self.most is None else self.amount(self.most)):
            raise ValueError(f"should be at most {LARGEST if self.most is None else self.most}")
        if self.type == "count" and amount != math.floor(amount):
            raise ValueError("should be a whole number")
        return int(amount) if self.type == "count" else amount


def quantity(value: object) -> tuple[float, str | None]:
    """A number in the unit that its kind is held in, and that kind if it was typed with a unit."""
    text = str(value).strip()
    if not text[-1:].isalpha():
        return NUMBER.parse(value), None
    for kind in ("delay", "bandwidth", "memory"):
        try:
            if text[-1].lower() not in "kmgt" or text.lower().endswith("bit"):  # 4G: of what?
                return UNITS[kind].parse(text), kind
        except ValueError:
            continue
    raise ValueError("expected a number, or an amount such as 5ms, 100Mbit or 4GiB")
