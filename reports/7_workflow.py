"""How do we choose a model without fooling ourselves?"""

import numpy as np

import bayesreg as br

ROWS, NOISE = 100, 0.3
WAVE = br.Simulation(lambda X: np.sin(3 * np.pi * X[:, 0]), lambda rng, n: rng.uniform(size=(n, 1)), NOISE)
BASES = [None, br.Polynomial(2), br.Polynomial(3), br.Spline(30)]
GRID = np.linspace(0, 1, 200)
BLUE, ORANGE, INK, GREY = (br.COLORS[name] for name in ("posterior", "map", "truth", "noise"))

X, Y = WAVE.sample(ROWS)
STUDY = br.workflow(X, Y, bases=BASES)  # any table will do here: br.workflow(table[features], table[target])


def step_by_step(page: br.Report) -> None:
    steps, (training, validation) = STUDY.steps, (STUDY.rows[part] for part in ("training", "validation"))
    steps = steps[(steps["step"] == "grow the model") | (steps.index % 3 == 0) | steps["chosen"]].reset_index(drop=True)
    steps.index += 1
    bases = {"linear" if basis is None else repr(basis): basis for basis in BASES}

    def draw(number: int) -> tuple[list, str]:
        step = steps.loc[number]
        mode = br.Regression(br.Ridge(lam=step["lam"]), bases[step["model"]]).find_map(X[training], Y[training])
        left = br.panel("The fit", "x", "y", ylim=(-2.2, 2.2))
        left.plot(X[training], Y[training], "o", color=BLUE, markersize=3, label="training")
        left.plot(X[validation], Y[validation], "s", color=ORANGE, markersize=3.5, label="validation")
        left.plot(GRID, mode.predict(GRID), color=INK, label="MAP")
        right = br.panel("The search", "step", "mean squared error", yscale="log", xticks=steps.index[::2])
        right.plot(steps["training_error"], "o-", color=BLUE, markersize=3, label="training")
        right.plot(steps["validation_error"], "s-", color=ORANGE, markersize=3, label="validation")
        right.axvline(
            (steps["step"] == "grow the model").sum() + 0.5, color=INK, linestyle=":", label="λ starts to rise"
        )
        right.axvline(number, color=GREY, linewidth=5, alpha=0.4)
        errors = f"Training error {step['training_error']:.3f}, validation error {step['validation_error']:.3f}"
        return [left, right], f"`{step['model']}` at λ = {step['lam']:.3g}. {errors}: it **{step['diagnosis']}**."

    chosen = steps["chosen"].idxmax()
    page.slider(
        "step",
        steps.index,
        draw,
        "First the model grows with no penalty; then the penalty rises. The test rows appear nowhere.",
        start=chosen,
    )
    grown = steps[steps["step"] == "grow the model"]
    page.findings(
        "; ".join(f"`{step.model}` {step.diagnosis}" for step in grown.itertuples()) + ".",
        f"The validation set picks `{steps['model'][chosen]}` at λ = {steps['lam'][chosen]:.3g}, where its error is "
        f"{steps['validation_error'][chosen]:.3f}.",
    )


def score_once(page: br.Report) -> None:
    test, panels = STUDY.rows["test"], []
    for route, colour, columns in (
        ("validation", ORANGE, ["map", "map_lower", "map_upper"]),
        ("bayesian", BLUE, ["mean", "lower", "upper"]),
    ):
        centre, lower, upper = STUDY.fits[route].predict(GRID)[columns].to_numpy().T
        axes = br.panel(f"The {route} route".replace("bayes", "Bayes"), "x", "y", ylim=(-2.2, 2.2))
        axes.fill_between(GRID, lower, upper, color=colour, alpha=0.2, linewidth=0, label="90% interval")
        axes.plot(GRID, centre, color=colour, label="prediction")
        axes.plot(X[test], Y[test], "D", color=INK, markersize=3.5, label="test rows")
        panels.append(axes)
    page.figure(
        panels,
        "Both final fits use the training and validation rows together. The first has plug-in intervals, the second "
        "posterior predictive ones.",
    )
    page.table(
        STUDY.test.rename(columns=lambda name: name.replace("_se", " ±").replace("_", " ").replace("lam", "λ")),
        f"The one look at the {len(test)} test rows.",
    )
    tuned, learned = STUDY.test.loc["validation"], STUDY.test.loc["bayesian"]
    gap = abs(tuned["test_error"] - learned["test_error"])
    page.findings(
        f"The evidence picks `{learned['model']}`, {-np.diff(STUDY.evidence.nlargest(2))[0]:.1f} nats ahead of the "
        "next, "
        f"and the posterior learns λ = {learned['lam']:.3g}.",
        f"The routes' test errors differ by {gap:.3f}, and each is uncertain by about {tuned['test_error_se']:.3f}. "
        f"The noise alone accounts for {NOISE**2:.2f}.",
    )


def build() -> br.Report:
    page = br.Report("The workflow", __doc__)
    sizes = {part: len(rows) for part, rows in STUDY.rows.items()}
    page.section("Three sets, three jobs").text(
        rf"""
        {sizes["training"]} **training** rows set the weights. {sizes["validation"]} **validation** rows choose between
        models. {sizes["test"]} **test** rows say how good the choice was. We need the third set because choosing is
        fitting too. If $E_k$ is the validation error of candidate $k$, then

        $$\mathbb{{E}}\left[\min_k E_k\right] \le \min_k \mathbb{{E}}[E_k]$$

        so the winner's score flatters it. A test set that has influenced any choice is only a second validation set.
        """
    )
    page.section("Escape underfitting, then overfitting").text(
        """
        While both errors are high, the model **underfits**: make it larger. Once the training error is low and the
        validation error is not, it **overfits**: keep the size, and add a penalty. Here "low" is judged against the
        best validation error that any candidate reaches.
        """
    )
    step_by_step(page)
    page.code("STUDY = br.workflow(X, Y, bases=BASES)", step_by_step, folded="The code behind this")
    page.section("The Bayesian route, and one look at the test set").text(
        r"""
        The evidence averages the likelihood over the prior, instead of maximising it:

        $$p(y \mid \text{model}) = \int p(y \mid w, \sigma)\, p(w, \sigma, s)\, dw\, d\sigma\, ds$$

        A model that could have explained anything gives little probability to what happened, so size is penalised with
        no rows held out, and $\lambda$ is learned with the weights. A test set is still needed: the evidence compares
        models, and cannot say that all of them are wrong.
        """
    )
    score_once(page)
    page.code(score_once)
    return page.exercises(
        "Pass `seed=1`, then `seed=2`, to `br.workflow`. Which route's λ moves more?",
        "Add `br.Spline(8)` before the last basis. Does either route prefer it to a large, penalised model?",
        'Run `br.workflow(*br.load_example("diabetes")).steps`. Is there any underfitting to escape?',
    )


if __name__ == "__main__":
    br.Report.publish(build)
