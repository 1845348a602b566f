"""What every component has in common."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from qframe.mistakes import reworded
from qframe.sections import Section

if TYPE_CHECKING:
    from qframe.outcome import Outcome

Location = Annotated[str, Field(json_schema_extra={"format": "path"})]
"""The type of an option that names a file. The engine resolves it against the strategy file."""


class Options(BaseModel):
    """A frozen table of documented options that refuses keys it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    if not TYPE_CHECKING:  # type checkers keep the signature that the fields give

        def __init__(self, /, **options):
            try:
                super().__init__(**options)
            except ValidationError as error:
                raise reworded(error, type(self)) from None

        __init__.__pydantic_base_init__ = True  # or strict validation would pass through it, lax


class Component(Options):
    """A named part of a strategy: options as fields, and one working method."""

    name: ClassVar[str]
    """What a strategy file writes after `use`."""
    requires: ClassVar[Mapping[str, str]] = {}
    """Modules that may be missing, each with the words that tell the user what to install."""

    def as_table(self) -> dict[str, Any]:
        """The component as a strategy file would spell it out, defaults included."""
        return {"use": self.name, **self.model_dump(mode="json")}

    def report(self, outcome: "Outcome") -> Sequence[Section]:
        """Sections that this component adds to the report of a finished run."""
        return ()
