"""The folded sections on what was fitted, and on how to do it again."""

import shlex

from bayesreg.analysis.findings import Findings, Model
from bayesreg.analysis.options import Origin
from bayesreg.analysis.writing.phrases import names_of
from bayesreg.analysis.writing.sheet import Sheet
from bayesreg.common.words import count, listing, literal, name, number
from bayesreg.fitting.fit import Fit

KINDS = {"category": "Categories, with an effect for each level", "date": "Dates, counted in days"}


def data_and_model(page: Sheet, found: Findings, origin: Origin) -> None:
    data = found.data
    page.section("Data and method", anchor="method", folded=True)
    kinds = [
        f"{text}: {names_of(named)}."
        for kind, text in KINDS.items()
        if (named := [column.name for column in data.predictors if column.kind == kind])
    ]
    page.text(
        f"{count(len(data.y), 'row')} of {literal(origin.source)}. The target is {name(data.response)}, and it is "
        f"predicted from {names_of([column.name for column in data.predictors], 20)}. {' '.join(kinds)}"
    )
    if found.priors:
        _regressions(page, found)
    for model in found.asked:
        if model.is_logistic:
            page.text(
                r"""
                **logistic** is a ridge on the log odds, whose scale $s$ is learned. It is sampled with NUTS.

                $$y_i \sim \mathrm{Bernoulli}(p_i), \quad \log \frac{p_i}{1 - p_i} = b + \phi(x_i) \cdot w, \quad
                w_j \sim \mathrm{Normal}(0, s)$$
                """
            )
            if model.fit.groups or model.fit.time:
                part = "group" if model.fit.groups else "of about √n stretches of the n rows in time"
                page.text(f"Each {part} adds an intercept of its own, from a normal whose sd is learned.")
        elif not model.regression:
            page.text(f"**{literal(model.name)}** is written in PyMC, given the same design and sampled with NUTS.")


def _regressions(page: Sheet, found: Findings) -> None:
    first = found.priors[0].regression
    assert first is not None
    basis = first.estimator.basis
    expanded = f", after `{basis!r}` has expanded each numeric one" if basis else ""
    noise = first.estimator.fixed_sigma or (first.held.noise if first.info["stand_in"] else None)
    sigma = r"\sim \mathrm{HalfNormal}(\mathrm{sd}(y))" if noise is None else rf"= \text{{{number(noise)}}}"
    page.text(
        rf"""
        The design $\phi(x)$ has {count(first.design.plain.stop, "penalized column")}{expanded}, centred and scaled.
        The prior's scale $s$ is learned with the weights $w$, {"as is" if noise is None else "given"} the noise
        $\sigma$:

        $${first.estimator.noise_model.formula}$$

        $$\mu_i = b + \phi(x_i) \cdot w, \quad b \sim \mathrm{{Normal}}(\bar y,\ 10\,\mathrm{{sd}}(y))$$

        $$\sigma {sigma}, \quad s \sim \mathrm{{HalfCauchy}}(\sigma / \sqrt{{V}})$$

        Here $V$ is the columns' total variance. Given $\sigma$ and $s$, the most probable weights, the MAP, minimise
        $\mathrm{{RSS}}/2 + \lambda \cdot \mathrm{{penalty}}(w)$. With $s$ learned there is no joint MAP, so each MAP
        here holds $\lambda$, and any other scale, at its posterior median. {" ".join(_further_terms(first))}
        """
    )
    for model in found.priors:
        page.text(_prior(model))
    best = found.best.regression
    if found.best.additions and best:
        further = [term for term in _further_terms(best) if term not in _further_terms(first)]
        if best.data.logged and not first.data.logged:
            further.append("It models the target's logarithm, and is scored in the target's own units.")
        if best.estimator.noise_model != first.estimator.noise_model:
            further.append(f"Its noise is\n\n$${best.estimator.noise_model.formula}$$")
        page.text(f"**{literal(found.best.name)}** has the {best.estimator.prior.name} prior. {' '.join(further)}")
    _scikit_learn(page, found, first)


def _further_terms(fit: Fit) -> list[str]:
    design = fit.design
    kinds = {block.kind for block in design.blocks}
    terms = []
    if design.free_count:
        terms.append(f"{names_of(design.names[design.free])}: never shrunk.")
    if "smooth" in kinds:
        terms.append("A curve is a spline whose bends are shrunk by a scale that is learned for that column.")
    if kinds & {"pair", "products"}:
        terms.append("Interactions are products of two columns, shrunk by a learned scale of their own.")
    if design.grouping:
        spread = number(fit.draws("group_scale")[..., 0].mean())
        terms.append(f"Each group adds an effect of its own, from a normal whose sd is learned to be {spread}.")
        if design.grouping.slopes:
            varying = [design.names[column] for column in design.grouping.slopes]
            terms.append(f"Each group also has its own slope for {names_of(varying)}.")
    if design.series:
        terms.append(
            f"The noise is AR(1): from one step to the next, its correlation is {fit.draws('rho').mean():.2f}."
        )
    if fit.data.weights is not None:
        terms.append("Each row's noise variance is divided by its weight.")
    return terms


def _prior(model: Model) -> str:
    assert model.regression is not None
    prior = model.regression.estimator.prior
    distribution, penalty, lam = prior.formulas
    ratio = f" with $a = {prior.penalty.l1:g}$" if prior.penalty and prior.penalty.l1 and prior.penalty.l2 else ""
    rest = rf"has the penalty ${penalty}$, and $\lambda = {lam}$"
    if not model.fit.map:
        rest = rf"has no penalty and no MAP: {model.fit.no_map_reason}. Its $\lambda$ stands for ${lam}$"
    return f"**The {literal(model.name)}**, ${distribution}${ratio}, {rest}."


def _scikit_learn(page: Sheet, found: Findings, first: Fit) -> None:
    data = found.data
    fits = [model.regression for model in found.priors if model.regression]
    calls = [call for fit in fits if fit.map and (call := fit.estimator.prior.scikit_learn(fit.map.lam, len(data.y)))]
    if not (calls and first.plain):
        return
    design = f'bayesreg.load("{found.priors[0].name}.nc").design.transform(X)'
    if first.design.names == [column.name for column in data.columns]:
        design = "StandardScaler().fit_transform(X)"
    target = "np.log(y)" if data.logged else "y"
    page.text("These scikit-learn calls give the same MAP, on the rows and columns used:")
    page.code("\n".join([f"Z = {design}", *(f"{call}.fit(Z, {target})" for call in calls)]))


def reproduce(page: Sheet, found: Findings, origin: Origin, versions: dict[str, str]) -> None:
    page.section("Files and commands", anchor="reproduce", folded=True)
    page.code(origin.command, language=origin.language)
    if origin.predict:
        page.text("To predict with the best model, give it any table with the same columns, such as this one:")
        page.code(shlex.join(origin.predict), language="text")
    saved = [f"{model.name}.nc" for model in found.models]
    if found.small and found.small.fit:
        saved.append("small.nc")
    fits = listing(list(map(literal, saved)), 20)
    page.text(
        f"Saved beside this page are summary.json, coefficients.csv, and a fit for each model: {fits}. "
        f"The file best.nc is a copy of {literal(found.best.name)}.nc. The seed is {found.seed}, with "
        f"{', '.join(f'{package} {version}' for package, version in versions.items())}."
    )
