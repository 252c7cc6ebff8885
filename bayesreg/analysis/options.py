"""What a report is asked to do: the command's flags, as values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

PROB = 0.9  # the level of every interval in a report


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags that concern the models. Those that concern the table are `Estimator.fit`'s own."""

    prior: Any = "ridge,lasso"
    basis: Any = None
    smooth: Any = ()
    interact: Any = ()
    unpenalized: Sequence[str] = ()
    noise: Any = None
    model: Any = ()
    engine: str = "auto"
    draws: int = 1000
    seed: int = 0
    no_search: bool = False
    no_nuts_check: bool = False
    keep_rows: bool = False

    @property
    def checks_by_nuts(self) -> bool:
        return not self.no_nuts_check and self.engine != "nuts"


@dataclass(frozen=True)
class Origin:
    """Where a report came from, so that it can say how to make it again."""

    source: str  # the table, in words
    command: str
    language: str = "text"
    predict: Sequence[str] = ()  # the words of a command that predicts the table's own rows, where it is a file
