"""The first screen's second answer, as Markdown: how well new rows are predicted, and by which model."""

from bayesreg.analysis.findings import Addition, Findings
from bayesreg.analysis.options import PROB
from bayesreg.analysis.writing.phrases import LEVEL, described, model_names, sentences, unseen
from bayesreg.common.words import listing, literal, number, percent
from bayesreg.studies.ranking import FEW

# What a MAP must lose against the posterior, to be called misleading.
SHORT_COVERAGE = 0.1
LOST_SCORE = 0.15


def how_well(found: Findings) -> list[str]:
    best = sentences(_error(found), _choice(found), "[Models](#prediction)")
    if found.data.binary:
        return [sentences(best, "[Calibration](#map)"), _map_alone(found)]
    return [best, sentences(_prior_against_prior(found), _map_alone(found), "[MAP](#map)")]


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
    return f"{text}. Its {LEVEL} intervals held {percent(held_out.coverage('posterior', PROB))} of the true values."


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
        f"The {literal(first.name)} {how}. Picking the best of {len(found.models)} on these same rows flatters the "
        "winner a little."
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


def _map_alone(found: Findings) -> str:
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
    return sentences(f"{verdict}.", without)
