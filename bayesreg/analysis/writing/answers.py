"""The first screen's three answers, as Markdown. Each sentence follows from the numbers of this run."""

from bayesreg.analysis.columns import Influence
from bayesreg.analysis.errors import Budget
from bayesreg.analysis.findings import Addition, Findings, Model
from bayesreg.analysis.options import PROB
from bayesreg.analysis.writing.phrases import (
    LEVEL,
    described,
    effect_of,
    higher_or_lower,
    in_user_terms,
    model_names,
    names_of,
    unseen,
    with_interval,
)
from bayesreg.common.words import count, listing, literal, name, number, percent
from bayesreg.studies.ranking import FEW
from bayesreg.tables.data import Column

MOST_EFFECTS = 4
# What a MAP must lose against the posterior, to be called misleading.
SHORT_COVERAGE = 0.1
LOST_SCORE = 0.15
ROUGH = 3  # the ratio of the ends of the noise's interval, beyond which a budget says little


def columns_that_matter(found: Findings) -> list[str]:
    lines = [line for model in found.priors[:1] for line in _unpenalized(model, found)]
    already = {unshrunk.column for unshrunk in found.best.unshrunk} if lines else set()
    clear = [influence for influence in found.important if influence.column not in already]
    shown = clear[:MOST_EFFECTS]
    lines += [f"**{literal(influence.column.name)}:** {effect_of(influence, found)}." for influence in shown]
    rest = " ".join(filter(None, [_the_rest(found, clear), _twins(shown or found.influences[:1]), _small_model(found)]))
    held = "the other columns held fixed, and " if len(found.data.predictors) > 1 else ""
    reading = f"These are associations, not causes, with {held}{LEVEL} intervals in brackets." if lines else ""
    return [*lines, f"{rest} {reading} [Effects](#effects)".strip()]


def _the_rest(found: Findings, clear: list[Influence]) -> str:
    total = len(found.data.predictors)
    if not found.important:
        if found.useless or total == 1:
            return "**No column has a clear effect.**"
        largest = names_of([influence.column.name for influence in found.influences[:3]])
        return f"**No single column has a clear effect,** though together they predict. The largest are {largest}."
    smaller = [influence.column.name for influence in clear[MOST_EFFECTS:]]
    sentences = []
    if smaller:
        sentences.append(f"Smaller but clear: {names_of(smaller, 4)}.")
    others = total - len({*(one.column for one in found.important), *(one.column for one in found.best.unshrunk)})
    if others and total == len(found.influences):
        which = "The other column has" if others == 1 else f"The other {others} have"
        sentences.append(f"{which} no clear effect.")
    return " ".join(sentences)


def _twins(shown: list[Influence]) -> str:
    influence = next((influence for influence in shown if influence.twins), None)
    if influence is None:
        return ""
    return (
        f"{name(influence.column.name)} moves almost in step with {names_of(influence.twins, 2)}, so the data can "
        "hardly tell their effects apart."
    )


def _small_model(found: Findings) -> str:
    small = found.small
    total = len(found.data.predictors)
    if not small or small.of != found.best.name or found.useless:
        return ""
    if not small.selection.matched or not 0 < small.selection.size < total:
        return ""
    return f"A small model, with {small.selection.size} of the {total:,} columns, predicts about as well."


def _unpenalized(model: Model, found: Findings) -> list[str]:
    """By the first model that was asked for, since that is the estimate which the user set up."""
    lines = []
    under_best = {unshrunk.name: unshrunk for unshrunk in found.best.unshrunk}
    for unshrunk in model.unshrunk[:MOST_EFFECTS]:
        line = (
            f"**{literal(unshrunk.name)}** (unpenalized): by {literal(model.name)}, {name(found.data.target)} is "
            f"{higher_or_lower(unshrunk.estimate, model.fit.data)} {_one_more(unshrunk.column, found)}."
        )
        if unshrunk.without_penalty is None:
            line += " The other columns are shrunk, which still moves it; there are too few rows to say how far."
        else:
            pair = unshrunk.estimate._replace(lower=unshrunk.map, upper=unshrunk.without_penalty)
            (_, shrunk, free), unit = in_user_terms(pair, model.fit.data)
            line += (
                f" Shrinking the other columns still moves it by {number(shrunk - free)}{unit}: its MAP is "
                f"{number(shrunk)}{unit}, and {number(free)}{unit} with no penalty at all."
            )
        if found.best is not model and unshrunk.name in under_best:
            estimate = with_interval(*in_user_terms(under_best[unshrunk.name].estimate, found.best.fit.data))
            line += f" By {literal(found.best.name)}, it is {estimate}."
        lines.append(line)
    return lines


def _one_more(column: Column, found: Findings) -> str:
    if column.kind == "category":
        return "than in the average row" if len(column.levels) > 2 else "than otherwise"
    ranges = {(one.start, one.end) for one in found.influences if one.column == column and one.shape == "switch"}
    return "at 1 than at 0" if ranges == {(0, 1)} else "for each extra 1"


def how_well(found: Findings) -> list[str]:
    contrasts = " ".join(filter(None, [_prior_against_prior(found), map_alone(found)]))
    return [f"{_error(found)} {_choice(found)} [Models](#prediction)".replace("  ", " "), f"{contrasts} [MAP](#map)"]


def _error(found: Findings) -> str:
    best = found.best
    held_out = best.held_out
    data = found.data
    what = "its probabilities are" if data.binary else "it is"
    text = (
        f"**The best model is {literal(best.name)}** ({described(best)}). On {unseen(data)} {what} typically off by "
        f"**{number(best.rmse)}** (root mean square), against {number(held_out.baseline)} for the mean alone"
    )
    if held_out.known_group:
        text += f"; in a group that it has seen, by {number(held_out.table.loc['posterior', 'rmse_known_group'])}"
    if data.binary:
        return f"{text}."
    return f"{text}. Its {LEVEL} intervals held {percent(held_out.coverage('posterior', PROB))} of them."


def _choice(found: Findings) -> str:
    best = found.best
    first = found.models[0]
    if not best.additions:
        tried = [model for model in found.models if model.additions]
        return f"No richer model was clearly better ({len(tried)} tried)." if tried else ""
    if first.name not in best.beaten_by and best.name not in first.beaten_by and Addition.SLOPES in best.additions:
        return "Without its varying slopes, the average slope would look surer than it is."
    gain = 1 - best.rmse / first.rmse
    how = "predicts about as closely, but judges its own uncertainty less well"
    if gain >= 0.02:
        how = f"is off by {number(first.rmse)}"
    return (
        f"The {literal(first.name)} {how}. Picking the best of {len(found.models)} on these same rows flatters its "
        "score a little."
    )


def _prior_against_prior(found: Findings) -> str:
    priors = found.priors
    if len(priors) < 2:
        return ""
    names = {model.name for model in priors}
    level = [model for model in priors if not names & set(model.beaten_by)]
    errors = listing([number(model.rmse) for model in priors])
    if len(level) in (0, len(priors)):
        return f"The {model_names(priors)} priors are indistinguishable (off by {errors})."
    behind = [model for model in priors if model not in level]
    errors = " against ".join(listing([number(model.rmse) for model in side]) for side in (level, behind))
    verb = "beats" if len(level) == 1 else "beat"
    clusters = len(set(found.best.held_out.cluster.tolist()))
    doubt = f", though {clusters} {found.unit}s are too few to be sure" if clusters < FEW else ""
    return f"The {model_names(level)} {verb} the {model_names(behind)} (off by {errors}){doubt}."


def map_alone(found: Findings) -> str:
    """About the best model; or, if that has no MAP, about the first that has."""
    if found.models[0].fit.info.get("stand_in") == "noiseless":
        return "With no noise, the MAP (the single most probable fit) is all there is to know."
    without = " ".join(
        f"The {literal(model.name)} model has no MAP: {model.fit.no_map_reason}."
        for model in found.featured
        if not model.fit.map and not found.data.binary
    )
    model = next((model for model in found.featured if "map" in model.held_out.rows), None)
    if model is None:
        return without or "This model has no sound MAP, or single most probable fit, to set beside its posterior."
    held_out = model.held_out
    covered = held_out.coverage("map", PROB)
    lost = model.log_score - held_out.table.loc["map", "log_score"]
    whose = "The MAP alone" if model is found.best else f"The {literal(model.name)} MAP alone"
    whose += " (the single most probable fit)"
    evidence = f"its {LEVEL} intervals held {percent(covered)}"
    if held_out.map_misleads and covered < PROB - SHORT_COVERAGE:
        verdict = f"**{whose} would mislead:** {evidence}"
    elif held_out.map_misleads and lost > LOST_SCORE:
        verdict = f"**{whose} would mislead:** {evidence}, and it missed some rows badly"
    elif held_out.map_misleads or covered < min(PROB, held_out.coverage("posterior", PROB)) - SHORT_COVERAGE / 2:
        verdict = f"{whose} is somewhat too sure: {evidence}"
    else:
        verdict = f"{whose} would do for prediction: {evidence}"
    return f"{verdict}. {without}".strip()


def where_from(found: Findings) -> list[str]:
    budget = found.best.budget
    if budget is None:
        return ["Only from rounding: the columns fit the target exactly."]
    remedies = " ".join(filter(None, [_more_rows(budget, found), _richer_model(found), _new_columns(budget, found)]))
    return [f"{_parts(budget, found)} {_two_variances(budget)}".strip(), f"{remedies} [Error budget](#budget)"]


def _parts(budget: Budget, found: Findings) -> str:
    whose = "squared error on the log scale" if found.best.fit.data.logged else "squared error"
    noise = "noise that these columns do not explain"
    if found.data.groups is not None:
        noise = "noise and differences between groups"
    others = ["bias2", "variance"] if budget.complete else ["posterior_variance"]
    points = [round(100 * budget[part] / budget.total) for part in others]
    shares = [f"{point}%" if point else "under 1%" for point in points]
    rest = f"{100 - sum(points)}%" if sum(points) else "nearly all"
    text = f"Of the {whose}, **{rest} is {noise}**"
    if not budget.complete:
        return f"{text}, and {shares[0]} is the model's doubt about its fit."
    text += (
        f", {shares[0]} is bias (what the model gets wrong on average), and {shares[1]} is variance (how its fit "
        "would change over an ensemble of such tables)."
    )
    if budget["noise_upper"] > ROUGH * budget["noise_lower"]:
        text += " With so few rows, this split is rough."
    return text


def _two_variances(budget: Budget) -> str:
    if not budget.complete:
        return ""
    ratio = budget["posterior_variance"] / max(budget["variance"], 1e-300)
    start = "The posterior's variance, which is the model's own doubt, is"
    if ratio > 1.5:
        size = f"{number(ratio, 2)} times as large" if ratio < 100 else "far larger"
        return f"{start} {size}, since it also allows for what the prior holds back."
    if ratio < 1 / 1.5:
        return f"{start} only {percent(ratio)} of that, so the effects' intervals may be too narrow."
    return f"{start} about as large."


def _more_rows(budget: Budget, found: Findings) -> str:
    more = "groups" if found.data.groups is not None else "rows"
    if not budget.complete:
        return f"**More {more} would cut the typical error by about {_at_least_one(budget.most_gain)} at most.**"
    gain = budget.gain
    amount = f"at most {_at_least_one(gain.upper)}"
    if gain.lower >= 0.05:
        amount = f"{percent(gain.lower)} to {percent(gain.upper)}"
    if percent(gain.lower) == percent(gain.upper) != "0%":
        amount = f"about {percent(gain.upper)}"
    return f"**Four times the {more} would cut the typical error by {amount}.**"


def _at_least_one(gain: float) -> str:
    return percent(max(gain, 0.01))


def _richer_model(found: Findings) -> str:
    """What curves did on held-out rows, against the same model without them where that was tried."""
    best = found.best
    flexible = [model for model in found.models if Addition.FLEXIBLE in model.additions]
    if not flexible:
        if best.regression and not best.fit.estimator.smooth and not best.fit.estimator.basis:
            return "Curves were not tried: `--smooth` fits them."
        return ""
    curved = best if best in flexible else min(flexible, key=lambda model: model.rmse)
    straight = min((model for model in found.models if model not in flexible), key=lambda model: model.rmse)
    gain = 1 - curved.rmse / straight.rmse
    what = "Curves and interactions"
    if curved.fit.estimator.smooth is not True:
        what += " for the largest columns"
    if len(found.data.predictors) == 1:
        what = "Curves"
    if straight.regression and (straight.fit.estimator.smooth or straight.fit.estimator.basis):
        what = "The flexible model's terms"
    if curved is best:
        return f"{what} have already cut it by {percent(gain)}." if gain >= 0.01 else ""
    if gain < 0.01:
        return f"{what} did not cut it."
    return f"{what} cut it by {percent(gain)}, which could be chance."


def _new_columns(budget: Budget, found: Findings) -> str:
    if min(model.rmse for model in found.models) < (1 - budget.most_gain) * found.best.rmse:
        return ""  # another model seems to have done better than the budget allows
    if not budget.complete or budget["noise"] < 0.7 * budget.total:
        return ""
    return (
        f"Removing all the bias and variance would gain only about {_at_least_one(budget.most_gain)}: to do much "
        "better, you probably need new columns."
    )


def rows_and_columns(found: Findings) -> str:
    return f"{count(len(found.data.y), 'row')} and {count(len(found.data.predictors), 'predictor')}"
