"""A block's options, read from the keywords of its function."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from tfvk import _structs as c
from tfvk._library import c_text
from tfvk._recorder import current_recorder


class Earlier(NamedTuple):
    """In `Annotated`: the option's value in a checkpoint from before the block had it."""

    value: object


class Between(NamedTuple):
    """The range of a number, as in `gain: Annotated[float, Between(0, 1)] = 0.5`."""

    least: float
    most: float


@dataclass(frozen=True)
class Amount:
    """An option that is a count or a share, as in `budget: Amount = Amount("85%")`."""

    _text: str

    def of(self, whole: float) -> float:
        """The count, or that share of `whole`."""
        raise TypeError("this is the option's default; use the keyword that the block is given")

    def __str__(self) -> str:
        return self._text


class GivenAmount(Amount):
    """Its text is the option's name."""

    def of(self, whole: float) -> float:
        return float(current_recorder().call("option", c_text(self._text), whole))


def as_typed(value: object) -> str:
    """A value as a user would type it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _choices_of(kind: Any) -> tuple[object, ...]:
    if kind is bool:
        return False, True
    return get_args(kind) if get_origin(kind) is Literal else ()


class Option:
    def __init__(self, keyword: inspect.Parameter) -> None:
        self.name = keyword.name
        if keyword.default is keyword.empty:
            raise TypeError(f"option {self.name} needs a default")
        hint: Any = (
            type(keyword.default) if keyword.annotation is keyword.empty else keyword.annotation
        )
        kind, *extras = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        self._type: Any = kind
        self._choices = _choices_of(kind)
        numbers = {int: c.OPTION_INTEGER, float: c.OPTION_NUMBER, Amount: c.OPTION_AMOUNT}
        if not self._choices and self._type not in numbers:
            raise TypeError(f"option {self.name} must be a float, int, bool, Literal or Amount")
        least, most = next((each for each in extras if isinstance(each, Between)), (0, 0))
        self.desc = c.tfvk_option_desc(
            type=c.OPTION_CHOICE if self._choices else numbers[self._type],
            name=c_text(self.name),
            help=c_text(next((each for each in extras if isinstance(each, str)), "")),
            default_value=c_text(as_typed(keyword.default)),
            choices=c_text("|".join(map(as_typed, self._choices))),
            min=least,
            max=most,
            earlier_value=c_text(
                next((as_typed(each.value) for each in extras if isinstance(each, Earlier)), None)
            ),
        )

    def value(self) -> Any:
        if self._type is Amount:
            return GivenAmount(self.name)
        number = current_recorder().call("option", c_text(self.name), 1)
        return self._choices[int(number)] if self._choices else self._type(number)


def options_of(function: Callable[..., object], operands: str) -> list[Option]:
    """`operands` names the parameters that come before the options."""
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    count = len(operands.split(","))
    if len(parameters) < count:
        raise TypeError(f"{function.__name__} must take ({operands}), and then any options")
    return [Option(keyword) for keyword in parameters[count:]]
