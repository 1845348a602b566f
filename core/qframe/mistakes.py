"""Pydantic's findings, in the words that a strategy file and Python code both get."""

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from qframe.errors import suggest


def explain(detail: ErrorDetails, cls: type[BaseModel]) -> str:
    """What is wrong with one option of a class, and the remedy."""
    name = str(detail["loc"][0]) if detail["loc"] else ""
    field = cls.model_fields.get(name)
    meaning = " ".join(((field and field.description) or "").split())
    if detail["type"] == "extra_forbidden" and len(detail["loc"]) == 1:
        return f"unknown key. {suggest(name, cls.model_fields)}"
    if detail["type"] == "missing":
        return f"missing. {meaning}"
    if detail["type"] == "is_instance_of":
        return _wrong_object(detail["input"], detail["ctx"]["class"])
    if detail["type"] == "dict_type" and hasattr(detail["input"], "shape"):
        return f"must be a dict, not a {type(detail['input']).__name__}. {meaning}"
    message = detail["msg"].removeprefix("Value error, ")
    if not name or detail["type"] == "option":
        return message
    inner = f" at {detail['loc'][-1]!r}" if isinstance(detail["loc"][-1], int) else ""
    problem = f"{detail['input']!r} is not valid{inner}: {message[0].lower()}{message[1:]}."
    # A message of our own already has its remedy; pydantic's gain from the option's description.
    return problem if detail["type"] == "value_error" else f"{problem} {meaning}".rstrip()


def reworded(error: ValidationError, cls: type[BaseModel]) -> ValidationError:
    """The same error, with those explanations in place of pydantic's own."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError("option", "{text}", {"text": explain(detail, cls)}),
            loc=detail["loc"],
            input=detail["input"],
        )
        for detail in error.errors()
    ]
    return ValidationError.from_exception_data(cls.__name__, details, hide_input=True)


def _wrong_object(given: object, wanted: str) -> str:
    if isinstance(given, type):
        return f"{given.__name__} is a class. Call it, as in {given.__name__}()."
    hint = " Wrap it in one, as in Ohlcv(path=...)." if wanted == "DataSource" else ""
    return f"must be a {wanted} object, not a {type(given).__name__}.{hint}"
