"""Every statistic behind the report on a table, with each study sized to what the table can afford."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesreg.analysis import columns, errors, sizes
from bayesreg.analysis.coefficients import readable_coefficients
from bayesreg.analysis.findings import Addition, Agreement, Calibration, Findings, Model, Small
from bayesreg.analysis.nuts_check import MOST_COLUMNS, NutsCheck
from bayesreg.analysis.options import Options
from bayesreg.analysis.penalty import strength
from bayesreg.analysis.recipes import Recipes
from bayesreg.analysis.search import Search, misfits_of, simplest_unbeaten
from bayesreg.common.arrays import subsample
from bayesreg.engines.convergence import Convergence
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.block_training import BlockTraining
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.fitting.training import Training
from bayesreg.studies import checks, splits
from bayesreg.studies.compare import Comparison, compare
from bayesreg.studies.loo.scores import MOST_CHECKED_PITS
from bayesreg.studies.selection import select
from bayesreg.tables.data import Data

PLOTTED_ROWS = 1000
SIMULATIONS = 28
MOST_LOO_ROWS = 100_000
SLOWEST_SELECTION = 10  # estimated seconds, for one refit
# For any model but the best: the most design columns, and cells, that get a whole error budget.
WIDEST_BUDGET = 1000
LARGEST_BUDGET = 10_000_000

type Announce = Callable[[str], None]


def analyse(recipes: Recipes, data: Data, options: Options, check: NutsCheck | None, announce: Announce) -> Findings:
    """`check` is left sampling, for `add_nuts` to collect."""
    trainings = _trainings(recipes, data)
    nuts_skipped = _start_nuts(check, trainings, options)
    fits: dict[str, BaseFit] = {}
    for name, recipe in recipes.items():
        announce(f"Fitting {name}")
        if isinstance(recipe, Regression):
            fits[name] = recipe.fit_training(trainings[name], options.draws, sizes.CHAINS, options.engine, options.seed)
        else:
            fits[name] = recipe.fit_data(
                data, draws=options.draws, chains=sizes.CHAINS, engine="auto", seed=options.seed
            )

    search = Search(data, options, announce)
    best = search.run(fits)
    announce("Working out effects and the error budget")
    for model in search.models:
        _study(model, search.models, best, options.seed)
    misfits_of(best)
    explaining = _explaining(best, search.models)
    importance = explaining.fit.importance()
    return Findings(
        data,
        options.seed,
        search.models,
        best,
        explaining,
        searched=search.searched,
        too_slow=search.too_slow,
        studied=search.studied,
        comparison=search.comparison or _by_loo(fits, search),
        influences=columns.influences(explaining.fit, importance),
        importance=importance,
        missing_cells=_missing_cells(data, search.models[0].fit),
        calibration=_calibration(best),
        curve=columns.along_the_predictor(best.fit),
        small=_small(best, search, options.seed),
        nuts_skipped=nuts_skipped,
    )


def _trainings(recipes: Recipes, data: Data) -> dict[str, Training | BlockTraining]:
    """The regressions differ only in their priors. Plain ones share a pass over the rows, unless a prior is shaped."""
    trainings: dict[str, Training | BlockTraining] = {}
    shared = None
    for name, recipe in recipes.items():
        if not isinstance(recipe, Regression):
            continue
        if shared and not recipe.prior.shaped:
            trainings[name] = replace(shared, prior=recipe.prior)
            continue
        trainings[name] = training = recipe.train(data)
        if isinstance(training, Training) and not recipe.prior.shaped and not training.stand_in:
            shared = training
    return trainings


def _explaining(best: Model, models: list[Model]) -> Model:
    """A model that ignores groups or time may predict best, but it is too sure of its effects."""
    if not best.fit.ignores_dependence:
        return best
    return simplest_unbeaten([model for model in models if not model.fit.ignores_dependence])


def _study(model: Model, models: list[Model], best: Model, seed: int) -> None:
    """Fill in the record. A model that the search tried and passed over gets only what is cheap."""
    featured = model is best or not model.additions
    model.coefficients = readable_coefficients(model.fit, with_errors=featured)
    fit = model.regression
    if fit is None:
        model.budget = errors.own_budget(model.fit, model.name, seed)
        return
    model.strength = strength(fit, seed, in_depth=not model.additions and not sizes.is_slow(fit))
    if not featured:
        return
    model.unshrunk = columns.unshrunk(fit)
    if fit.design.plain.stop:
        model.sensitivity = checks.prior_sensitivity(fit)
    if fit.noiseless:
        return
    columns_in_design = len(fit.design.kept)
    too_large = columns_in_design > WIDEST_BUDGET or columns_in_design * len(fit.data.y) > LARGEST_BUDGET
    if (too_large and model is not best) or (sizes.is_slow(fit) and not fit.estimator.prior.gaussian):
        model.budget = errors.own_budget(fit, model.name, seed)
        return
    truth = _truth_for(model, models)
    model.budget = errors.budget(fit, truth.regression or fit, truth.name, seed)
    if model.strength and model.strength.picks is not None and fit.estimator.prior.gaussian:
        model.along_lam = errors.along_lam(fit, truth.regression or fit, model.budget, model.strength.lam[1], seed)


def _truth_for(model: Model, models: list[Model]) -> Model:
    """The most accurate flexible fit of the same rows on the same scale; or, for want of one, the model itself."""
    fit = model.regression
    assert fit is not None

    def suits(other: Fit | None) -> bool:
        if other is None or not other.converged or other.data.logged != fit.data.logged:
            return False
        # Without heavy tails in the truth, a model that has them would seem to gain nothing by them.
        return len(other.data.y) == len(fit.data.y) and (fit.gaussian_noise or not other.gaussian_noise)

    flexible = [other for other in models if Addition.FLEXIBLE in other.additions and suits(other.regression)]
    return model if model in flexible else min(flexible, key=lambda other: other.rmse, default=model)


def _missing_cells(data: Data, fit: BaseFit) -> int:
    return sum(int(np.isnan(data.values[:, index]).sum()) for index in fit.design.expansion.gappy)


def _by_loo(fits: dict[str, BaseFit], search: Search) -> Comparison | None:
    """A second opinion, which slow regressions go without. A table too long for it is cut to the rows studied."""
    first, *others = fits.values()
    if not (others or isinstance(first, Fit) or splits.independent(search.data)):
        return None  # it would take dozens of runs of NUTS, with no other model to compare
    affordable = splits.independent(search.data) and len(search.data.y) <= MOST_LOO_ROWS
    if not affordable and search.studied is not search.data:
        fits = {name: fit.estimator.refit(search.studied, search.options.seed) for name, fit in fits.items()}
    if any(isinstance(fit, Fit) and sizes.is_slow(fit) for fit in fits.values()):
        return None
    return compare(fits)


def _calibration(best: Model) -> Calibration:
    from arviz_stats.base import array_stats

    fit = best.fit
    pit = best.held_out.rows["posterior"]["pit"].to_numpy()
    pit = pit[splits.one_from_each(best.held_out.cluster, MOST_CHECKED_PITS)].clip(1e-12, 1 - 1e-12)
    plotted = fit.data.take(subsample(len(fit.data.y), PLOTTED_ROWS))
    predictive = fit.predictive.take(subsample(len(fit.predictive), SIMULATIONS))
    simulated = predictive.replicates(fit.design.rows_of(plotted), np.random.default_rng(fit.info["seed"]))
    return Calibration(pit, float(array_stats.uniformity_test(pit)[0]), *fit.slowest(), plotted.y, simulated)


def _small(best: Model, search: Search, seed: int) -> Small | None:
    """Cut down from the best model; or, if that is no regression, from the regression with the highest score."""
    usable = [model for model in search.models if model.regression and not model.regression.noiseless]
    if len(search.data.predictors) < 2 or not usable:
        return None
    model = best if best in usable else max(usable, key=lambda model: model.log_score)
    fit = model.regression
    assert fit is not None
    studied = search.studied
    if len(fit.data.y) > len(studied.y):
        fit = fit.estimator.refit(studied.with_log_target() if Addition.LOG in model.additions else studied, seed)
    if fit.refit_seconds > SLOWEST_SELECTION:
        return None
    selection = select(fit, seed=seed, folds=4 if sizes.is_slow(fit) else None)
    return Small(selection, selection.fit if selection.size else None, model.name, fit.data.response)


def _start_nuts(
    check: NutsCheck | None, trainings: dict[str, Training | BlockTraining], options: Options
) -> str | None:
    """Set the second process sampling, or stop it and say why."""
    plain = {name: training for name, training in trainings.items() if isinstance(training, Training)}
    widest = max((len(training.design.kept) for training in plain.values()), default=0)
    if options.engine == "nuts" or not trainings:
        reason = "the fits are themselves from NUTS"
    elif check is None:
        reason = "it was turned off"
    elif not plain:
        reason = "it is slow on a model with terms, groups, time or other noise"
    elif any(training.stand_in == "noiseless" for training in plain.values()):
        reason = "with no noise, the posterior is a point"
    elif widest > MOST_COLUMNS:
        reason = f"it is slow above {MOST_COLUMNS} columns, and this design has {widest:,}"
    else:
        check.submit({name: training.problem() for name, training in plain.items()}, options.seed)
        return None
    if check:
        check.process.kill()
    return reason


def add_nuts(found: Findings, check: NutsCheck | None) -> None:
    """Wait for the second process, and set its draws against the fits'."""
    if found.nuts_skipped or check is None:
        return
    answer = check.result()
    if isinstance(answer, str):
        found.nuts_skipped = f"NUTS failed ({answer})"
        return
    for model in found.priors:
        assert model.regression is not None
        draws = answer[model.name]
        divergences = int(draws.stats["diverging"].sum())
        learned = model.regression.held.problem().learned(draws.posterior)
        convergence = Convergence.of(list(learned.values()), divergences)
        variables = checks.agreement(model.regression, draws)
        model.nuts = Agreement(variables, convergence, checks.agrees(variables, convergence))
