"""The shapes of the two files that users write: catalogues and requirements."""

import keyword
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from testbed.designers.weaver.attributes import ONE_OR_MORE, Attribute, Scalar, Words, quantity
from testbed.inputs.spec import FilePath, Spec
from testbed.inputs.units import NUMBER, Bytes, Whole

MAX_PARTS = 2_000
MAX_LOOPS = 4


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name) or keyword.iskeyword(name):
        raise ValueError(
            "cannot be a name in an expression; use up to 40 letters, digits and underscores, "
            "and no word such as `from` or `in`"
        )
    return name


def _known_format(number: object) -> object:
    if str(number) != "1":
        raise ValueError("this release reads format 1; upgrade testbed")
    return 1


Name = Annotated[str, AfterValidator(_identifier)]
Format = Annotated[Literal[1], BeforeValidator(_known_format)]
Amount = Annotated[float, PlainValidator(quantity, json_schema_input_type=float | str)]
Conditions = Annotated[tuple[Scalar, ...], ONE_OR_MORE]
Variables = Annotated[dict[Name, Words], Field(max_length=MAX_LOOPS)]
# The keys of an entry depend on its kind, so `parts.py` checks them against the catalogue.
Entry = dict[str, Any] | None


class Generate(Spec):
    """How many parts of a kind a generated requirement has: `share` for each unit of size."""

    share: float = Field(1, ge=0, le=100)
    least: Whole = Field(0, ge=0, le=MAX_PARTS)
    most: Whole = Field(MAX_PARTS, ge=0)


class Kind(Spec):
    requestable: bool = False
    default: bool = False
    rank: Whole | None = None
    attributes: dict[Name, Attribute] = Field({}, max_length=50)
    generate: Generate = Generate()


class RelationKind(Kind):
    source: Words = ()  # any component
    target: Words = ()


class Addition(Spec):
    kind: str
    each: Variables = Field({})
    where: Conditions = ()
    times: Scalar | None = None
    set: dict[str, Scalar] = Field({})


class Route(Spec):
    over: str
    source: Scalar = "this.source"
    target: Scalar = "this.target"
    bandwidth: Scalar = 0
    within: Scalar = "unlimited"


class Rule(Spec):
    """Its keys are in the order in which they act."""

    refines: str
    options: dict[str, dict[Name, Amount]] = Field({}, max_length=100)
    find: Variables = Field({})
    when: Conditions = ()
    add: dict[Name, Addition] = Field({})
    route: Route | None = None
    take: dict[str, Scalar] = Field({})
    cost: Scalar = 0
    becomes: str | None = None
    set: dict[str, Scalar] = Field({})


class CatalogueFile(Spec):
    format: Format = 1
    name: str = "catalogue"
    extends: str | None = None
    separable: bool = False
    components: dict[Name, Kind] = Field({}, max_length=100)
    relations: dict[Name, RelationKind] = Field({}, max_length=100)
    given: dict[str, Entry] = Field({}, max_length=MAX_PARTS)
    rules: dict[str, Rule] = Field({}, max_length=200)


class RequirementFile(Spec):
    format: Format = 1
    name: str | None = None
    catalogue: FilePath | None = None
    budget: (
        Annotated[
            float,
            BeforeValidator(lambda value: NUMBER.parse(value), json_schema_input_type=float | str),
        ]
        | None
    ) = None
    frame: Bytes = Field(1514, le=65_549, description="The largest that flows send, with headers.")
    components: dict[str, Entry] = Field(min_length=1, max_length=MAX_PARTS)
    relations: Annotated[list[dict[str, Any]], Field(max_length=MAX_PARTS)] | None = None
    fabric: dict[str, Any] | None = None
