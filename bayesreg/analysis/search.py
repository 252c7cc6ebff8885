"""The report tries its own advice: the flexible model, and whatever else the checks call for.

Every model is scored on the same folds. After each step the leader is the simplest model that no other clearly beats,
and its residuals say what to add next.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import skew

from bayesreg.analysis import sizes
from bayesreg.analysis.contest import beats, lead_in_score
from bayesreg.analysis.findings import Addition, Model
from bayesreg.analysis.left_out import held_out_by_loo, needs_no_folds
from bayesreg.analysis.options import PROB, Options
from bayesreg.analysis.sizes import seconds_for
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.cost import refit_seconds
from bayesreg.fitting.estimator import Estimator
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.noise.student_t import StudentT
from bayesreg.noise.varying import Varying
from bayesreg.priors.ridge import Ridge
from bayesreg.studies import splits
from bayesreg.studies.compare import Comparison, compare
from bayesreg.studies.holdout import held_out_scores
from bayesreg.studies.misfits import Misfit, misfits
from bayesreg.tables.data import Data

FEWEST_ROWS = 12  # on fewer, a winner would be picked by luck
STUDY_ROWS = (20_000, 10_000, 5_000, 2_500)
ROWS_PER_COLUMN = 20  # a study on fewer would overstate the whole table's error
# In estimated seconds of one core.
SLOWEST_REFIT = 1.3  # of a model that the search tries unprompted,
SLOWEST_REMEDY = 3.5  # and of one that the residuals call for
WHOLE_SEARCH = 35
FINAL_REFIT = 2.5
REFITS_IN_A_FIT = 4
REFITS_IN_A_FOLD = 0.5
MOST_CELLS = 20_000_000  # in the design of a model that the search tries
FEW_CURVES = 6  # in a flexible model that cannot afford one for every column
FEW_FACTORS = 3  # of those, the ones that get interactions
NOISES = {Addition.STUDENT_T: StudentT(), Addition.VARYING: Varying()}


@dataclass(frozen=True)
class Candidate:
    additions: frozenset[Addition]
    recipe: Regression

    @property
    def name(self) -> str:
        start = [] if Addition.FLEXIBLE in self.additions else [self.recipe.prior.name]
        return "-".join([*start, *(addition for addition in Addition if addition in self.additions)])

    def adding(self, addition: Addition, **changes: Any) -> "Candidate":
        kept = self.additions - set(NOISES) if addition in NOISES else self.additions
        return Candidate(kept | {addition}, replace(self.recipe, **changes))

    def table(self, data: Data) -> Data:
        return data.with_log_target() if Addition.LOG in self.additions else data


@dataclass(eq=False)
class Search:
    data: Data
    options: Options
    announce: Callable[[str], None]
    studied: Data = field(init=False)
    folds: int = 10
    binned: bool = False
    searched: bool = False
    models: list[Model] = field(default_factory=list)
    too_slow: set[Addition] = field(default_factory=set)
    tried: set[Candidate] = field(default_factory=set)
    slowest: float = SLOWEST_REFIT
    few_columns: list[str] = field(default_factory=list)  # those that get curves, where not all can
    seconds_left: float = WHOLE_SEARCH
    comparison: Comparison | None = None  # where LOO took the place of the folds

    def run(self, fits: dict[str, BaseFit]) -> Model:
        """Score these fits, try others, and return the best. `models` then holds them all."""
        first = next(iter(fits.values()))
        searchable = isinstance(first, Fit) and not first.noiseless and len(self.data.y) >= FEWEST_ROWS
        self.searched = searchable and not self.options.no_search
        if all(map(needs_no_folds, fits.values())):
            self._score_by_loo(fits)
        else:
            self._plan(list(fits.values()))
            for name, fit in fits.items():
                self.announce(f"Cross-validating {name}")
                self._score(name, fit, fit.estimator, self.studied)
        if self.searched:
            self._try_curves_and_logs(self.models[0])
            self._follow_the_checks()
        self._rank()
        best = simplest_unbeaten(self.models)
        if best.additions and len(self.studied.y) < len(self.data.y):
            self._refit_on_more_rows(best)
        return best

    def _score_by_loo(self, fits: dict[str, BaseFit]) -> None:
        self.announce("Leaving out each row")
        self.studied = self.data
        self.comparison = compare(fits)
        for name, fit in fits.items():
            self.models.append(Model(name, fit, held_out_by_loo(self.comparison.loo[name], self.data)))

    def _plan(self, fits: list[BaseFit]) -> None:
        """Choose the rows and the folds, which all the models share, and how flexible a model can be afforded."""
        self.binned = any(fit.predictive.discrete for fit in fits)
        columns = max(len(fit.design.kept) for fit in fits)
        if columns < len(self.data.y) and max(fit.refit_seconds for fit in fits) < sizes.TEN_FOLDS:
            self.slowest = SLOWEST_REMEDY  # there is time to spare
        if not self.searched:
            self._choose_rows(fits, None, columns)
            return
        straight = _as_candidate(fits[0])
        if not self._choose_rows(fits, _flexible(straight).recipe, columns):
            self.few_columns = _likeliest_to_bend(fits[0])
            self._choose_rows(fits, _flexible(straight, self.few_columns).recipe, columns)
            if not any(map(sizes.is_slow, fits)):
                self.slowest = SLOWEST_REMEDY

    def _choose_rows(self, fits: list[BaseFit], flexible: Regression | None, columns: int) -> bool:
        """Take the most rows on which every model is quick enough, and say whether the flexible one is."""
        for rows in [STUDY_ROWS[0], *(rows for rows in STUDY_ROWS[1:] if rows >= ROWS_PER_COLUMN * columns)]:
            self.studied = splits.smaller_table(self.data, rows, self.options.seed)
            of_asked = max(map(self._seconds_on_studied, fits))
            of_flexible = seconds_for(flexible, self.studied) if flexible else 0
            if of_asked <= SLOWEST_REFIT and of_flexible <= self.slowest:
                break
        self.folds = sizes.folds_for(max(of_asked, min(of_flexible, self.slowest)))
        return of_flexible <= self.slowest

    def _seconds_on_studied(self, fit: BaseFit) -> float:
        if isinstance(fit, Fit):
            return refit_seconds(fit.estimator, self.studied, fit.design)
        return fit.refit_seconds * len(self.studied.y) / len(self.data.y)

    def _score(self, name: str, fit: BaseFit, recipe: Estimator[Any], table: Data) -> Model:
        binned = self.binned and not fit.predictive.discrete
        draws = sizes.fold_draws(fit, self._seconds_on_studied(fit), len(table.y))
        held_out = held_out_scores(
            recipe, table, folds=self.folds, prob=PROB, seed=self.options.seed, binned=binned, draws=draws
        )
        self.models.append(Model(name, fit, held_out))
        return self.models[-1]

    def _try(self, candidate: Candidate, called_for: bool = False) -> Model | None:
        """None if it is nothing new, or cannot be afforded."""
        asked = [model.fit.estimator for model in self.models if not model.additions]
        if candidate in self.tried or (candidate.recipe in asked and Addition.LOG not in candidate.additions):
            return None
        each = seconds_for(candidate.recipe, self.studied)
        folds = self.folds if self.studied.groups is None else 2 * self.folds
        cost = each * (REFITS_IN_A_FIT + REFITS_IN_A_FOLD * folds)
        if each > (SLOWEST_REMEDY if called_for else self.slowest) or cost > self.seconds_left:
            self.too_slow |= candidate.additions
            return None
        self.tried.add(candidate)
        self.seconds_left -= cost
        name = candidate.name
        while name in {model.name.casefold() for model in self.models}:
            name += "-2"
        self.announce(f"Trying {name}")
        table = candidate.table(self.studied)
        try:
            model = self._score(name, self._fit(candidate.recipe, table), candidate.recipe, table)
        except ArithmeticError:  # the sampler lost its precision, which must not cost the user the models asked for
            return None
        model.additions = candidate.additions
        return model

    def _fit(self, recipe: Regression, table: Data) -> Fit:
        options = self.options
        return recipe.fit_data(table, draws=options.draws, chains=sizes.CHAINS, engine="auto", seed=options.seed)

    def _try_curves_and_logs(self, first: Model) -> None:
        straight = _as_candidate(first.fit)
        flexible = _flexible(straight, self.few_columns)
        self._try(flexible)
        if misfits_of(first) and self._log_suits(straight):
            logged = self._try(_logged(straight, self.data))
            if logged and lead_in_score(logged.held_out, first.held_out).sizeable:
                self._try(_logged(flexible, self.data))

    def _follow_the_checks(self) -> None:
        checked = []
        while (leader := simplest_unbeaten([model for model in self.models if model.regression])) not in checked:
            checked.append(leader)
            for candidate in self._remedies(leader):
                self._try(candidate, called_for=True)

    def _remedies(self, model: Model) -> Iterator[Candidate]:
        candidate = _as_candidate(model.fit, model.additions)
        found = misfits_of(model)
        kinds = {misfit.kind for misfit in found}
        if "slopes" in kinds and Addition.SLOPES not in model.additions:
            named = () if candidate.recipe.interactions is True else candidate.recipe.interactions
            slopes = [(model.fit.groups, misfit.column) for misfit in found if misfit.kind == "slopes"]
            yield candidate.adding(Addition.SLOPES, interactions=[*named, *slopes])
            return  # they change the residuals, by which the other remedies are chosen
        if "curve" in kinds and Addition.FLEXIBLE not in model.additions:
            yield _flexible(candidate, self.few_columns)
        if kinds & {"uneven", "skew"} and self._log_suits(candidate):
            yield _logged(candidate, self.data)
        if self.options.noise is None:
            for kind, addition in {"tails": Addition.STUDENT_T, "uneven": Addition.VARYING}.items():
                if kind in kinds and addition not in model.additions:
                    yield candidate.adding(addition, noise=NOISES[addition])

    def _log_suits(self, candidate: Candidate) -> bool:
        """A known noise sd, or known weights, are statements about the target as it is."""
        if Addition.LOG in candidate.additions or candidate.recipe.fixed_sigma or self.data.weights is not None:
            return False
        return log_suits(self.data)

    def _rank(self) -> None:
        by_score = sorted(self.models, key=lambda model: -model.log_score)
        for model in self.models:
            model.behind = lead_in_score(by_score[0].held_out, model.held_out)
            model.beaten_by = [other.name for other in by_score if beats(other.held_out, model.held_out)]
        self.too_slow -= {addition for model in self.models for addition in model.additions}

    def _refit_on_more_rows(self, model: Model) -> None:
        candidate = _as_candidate(model.fit, model.additions)
        rows = len(self.studied.y)
        most = min(rows * FINAL_REFIT / model.fit.refit_seconds, MOST_CELLS / len(model.fit.design.kept))
        if most > rows:
            self.announce(f"Fitting {model.name} to more rows")
            table = splits.smaller_table(self.data, int(most), self.options.seed)
            model.fit = self._fit(candidate.recipe, candidate.table(table))


def misfits_of(model: Model) -> list[Misfit]:
    if model.misfits is None:
        model.misfits = misfits(model.fit)
    return model.misfits


def log_suits(data: Data) -> bool:
    """Whether the target is positive, with a long right tail that a logarithm would draw in."""
    if data.logged or data.y.min() <= 0:
        return False
    return bool(skew(data.y) > 0 and data.y.max() > 2 * data.y.min())


def _as_candidate(fit: BaseFit, additions: frozenset[Addition] = frozenset()) -> Candidate:
    assert isinstance(fit, Fit)
    return Candidate(additions, fit.estimator)


def _flexible(candidate: Candidate, few_columns: Sequence[str] = ()) -> Candidate:
    """With curves and interactions for all the columns, or for just `few_columns`.

    Named pairs, such as varying slopes, cannot be combined with all pairs. So those stay, where there are any.
    """
    named = candidate.recipe.interactions
    pairs = list(combinations(few_columns[:FEW_FACTORS], 2)) if few_columns else True
    terms = {"smooth": few_columns or True, "interactions": named or pairs}
    return candidate.adding(Addition.FLEXIBLE, prior=Ridge(), basis=None, **terms)


def _likeliest_to_bend(fit: BaseFit) -> list[str]:
    """The largest numeric columns, and any along which the residuals do bend."""
    numeric = {column.name for column in fit.data.predictors if column.kind != "category"}
    largest = [name for name in fit.importance().index if name in numeric][:FEW_CURVES]
    bent = [misfit.column for misfit in misfits(fit) if misfit.kind == "curve" and misfit.column]
    return list(dict.fromkeys([*largest, *bent]))


def _logged(candidate: Candidate, data: Data) -> Candidate:
    return candidate.adding(Addition.LOG, prior=candidate.recipe.for_target(np.log(data.y)).prior)


def simplest_unbeaten(models: list[Model]) -> Model:
    """Among those whose sampling can be trusted, if any can. Of equally simple ones, the first."""
    trusted = [model for model in models if model.fit.converged] or models
    unbeaten = [model for model in trusted if not any(beats(other.held_out, model.held_out) for other in trusted)]
    # Slopes that differ by group hardly change a new group's prediction. But a model without them is too sure of the
    # average slope, as one without groups would be. So they stay unless they do harm.
    with_slopes = [model for model in unbeaten if Addition.SLOPES in model.additions]
    contenders = with_slopes or unbeaten or [max(trusted, key=lambda model: model.log_score)]
    return min(contenders, key=lambda model: len(model.additions) + (Addition.FLEXIBLE in model.additions))
