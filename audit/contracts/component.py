"""What attacks and defenses have in common: a name, and parameters that can be spelt out."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from audit.parameters import Parametrised, spell
from audit.spec_text import join_spec


class Component(Parametrised):
    """The first line of a subclass's docstring is its description in `audit list` and in reports."""

    name: ClassVar[str]
    runs_in_worker: ClassVar[bool] = False  # of a built-in attack: whether it leaves most cores idle

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def _naming(self, key: str) -> str:
        return f"Parameter {key} of {self.name}"

    @property
    def spec(self) -> str:
        """The text that makes this component again, with every parameter."""
        values = {self.params[name].key: value for name, value in self.get_params().items()}
        return join_spec([(self.name, {key: spell(value) for key, value in values.items() if value is not None})])

    @property
    def label(self) -> str:
        """The spec with the first parameter, and the others only where they are not at their default."""
        values = [(self.params[name], value) for name, value in self.get_params().items() if value is not None]
        shown = values[:1] + [(each, value) for each, value in values[1:] if value != each.default]
        return join_spec([(self.name, {each.key: spell(value) for each, value in shown})])

    @property
    def links(self) -> Sequence[Any]:
        """The components of a chain, or else this one alone."""
        return [self]

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").strip().partition("\n")[0]

    def clone(self) -> Self:
        """A fresh, unfitted copy."""
        return type(self)(**self.get_params())

    def at_effort(self, effort: str) -> Self:
        """A copy whose unset parameters take this effort's defaults."""
        paper = {name: each.paper for name, each in self.params.items() if each.paper is not None}
        return type(self)(**(paper if effort == "paper" else {}) | self.given_params())

    def __repr__(self) -> str:
        return self.spec
