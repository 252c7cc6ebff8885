"""The first screen's third answer, as Markdown: where the error comes from, and what would cut it."""

from bayesreg.analysis.errors import Budget
from bayesreg.analysis.findings import Addition, Findings
from bayesreg.analysis.writing.phrases import sentences
from bayesreg.common.words import number, percent

ROUGH = 3  # the ratio of the ends of the noise's interval, beyond which a budget says little


def where_from(found: Findings) -> list[str]:
    budget = found.best.budget
    if budget is None:
        return ["Only from rounding: the columns fit the target exactly."]
    remedies = [_more_rows(budget, found), _too_wide(found), _richer_model(found), _new_columns(budget, found)]
    return [sentences(_parts(budget, found), _two_variances(budget)), sentences(*remedies, "[Error budget](#budget)")]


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
        gained = _at_least_one(budget.most_gain)
        return f"**By the model's own account, more {more} would cut the typical error by up to {gained}.**"
    gain = budget.gain
    amount = f"at most {_at_least_one(gain.upper)}"
    if gain.lower >= 0.05:
        amount = f"{percent(gain.lower)} to {percent(gain.upper)}"
    if percent(gain.lower) == percent(gain.upper) != "0%":
        amount = f"about {percent(gain.upper)}"
    return f"**Four times the {more} would cut the typical error by {amount}.**"


def _too_wide(found: Findings) -> str:
    if len(found.data.predictors) < len(found.data.y):
        return ""
    return "But with more columns than rows, signal can pass for noise, so the gain may be much larger."


def _at_least_one(gain: float) -> str:
    return percent(max(gain, 0.01))


def _richer_model(found: Findings) -> str:
    """What curves did on held-out rows, against the same model without them where that was tried."""
    best = found.best
    flexible = [model for model in found.models if Addition.FLEXIBLE in model.additions]
    if all(column.kind == "category" for column in found.data.predictors):
        return ""
    if not flexible:
        if best.regression and not best.fit.estimator.terms.smooth and not best.fit.estimator.basis:
            return "Curves were not tried: `--smooth` fits them."
        return ""
    curved = best if best in flexible else min(flexible, key=lambda model: model.rmse)
    straight = min((model for model in found.models if model not in flexible), key=lambda model: model.rmse)
    gain = 1 - curved.rmse / straight.rmse
    what = "Curves and interactions"
    if curved.fit.estimator.terms.smooth is not True:
        what += " for the largest columns"
    if len(found.data.predictors) == 1:
        what = "Curves"
    if straight.regression and (straight.fit.estimator.terms.smooth or straight.fit.estimator.basis):
        what = "The flexible model's terms"
    if curved is best:
        return f"{what} have already cut it by {percent(gain)}." if gain >= 0.01 else ""
    if gain < 0.01:
        return f"{what} did not cut it."
    return f"{what} cut it by {percent(gain)}, which could be chance."


def _new_columns(budget: Budget, found: Findings) -> str:
    if min(model.rmse for model in found.models) < (1 - budget.most_gain) * found.best.rmse:
        return ""  # another model seems to have done better than the budget allows
    if not budget.complete or _too_wide(found) or budget["noise"] < 0.7 * budget.total:
        return ""
    return (
        f"Removing all the bias and variance would gain only about {_at_least_one(budget.most_gain)}: to do much "
        "better, you probably need new columns."
    )
