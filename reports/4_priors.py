"""What does a penalty believe?"""

import numpy as np
import pandas as pd
import pymc as pm

import bayesreg as br

NOISE = 0.3
SINE = br.Simulation(lambda X: np.sin(2 * np.pi * X[:, 0]), lambda rng, n: rng.uniform(size=(n, 1)), NOISE)
BUMPS = br.GaussianBasis(20, 0.05, domain=(0, 1))
GRID = np.linspace(0, 1, 120)
FAMILIES: list[type[br.Prior]] = [br.Ridge, br.Lasso, br.ElasticNet, br.Horseshoe]
ORANGE, INK, GREY = (br.COLORS[name] for name in ("map", "truth", "noise"))


def beliefs(page: br.Report) -> None:
    weights, functions = {}, {}
    for family in FAMILIES:
        model = br.Regression(family(scale=1), BUMPS, noise=NOISE, standardize=False).to_pymc(GRID, GRID)
        w = pm.draw(model["w"], 10_000, random_seed=1)
        weights[family.name] = w / np.median(np.abs(w))  # the same typical size, so that only the shapes differ
        functions[family.name] = weights[family.name][:5] @ BUMPS(GRID).T

    def draw(chosen: str) -> tuple[list, str]:
        left = br.panel("The prior on one weight", "w", "density", yscale="log", ylim=(1e-3, 2))
        for name, w in weights.items():
            counts, edges = np.histogram(w, np.linspace(-8, 8, 66))
            centres, density = edges[1:] - np.diff(edges) / 2, counts / w.size / np.diff(edges)
            left.plot(centres, density, color=br.COLORS[name], label=name, linewidth=2.6 if name == chosen else 0.7)
        right = br.panel("Five functions drawn from it", "x", "f(x)", ylim=(-15, 15))
        right.plot(GRID, functions[chosen].T, color=br.COLORS[chosen], linewidth=1.1, label=chosen)
        size = np.abs(weights[chosen])
        return [
            left,
            right,
        ], f"{np.mean(size < 0.1):.1%} of weights are under 0.1 in size, and {np.mean(size > 5):.1%} over 5."

    caption = (
        "Draws from the PyMC priors, scaled so that half of all weights are under 1 in size. Each function is a "
        "weighted sum of 20 bumps."
    )
    page.slider("prior", list(weights), draw, caption, start="lasso")


def two_weights(page: br.Report) -> None:
    rng = np.random.default_rng(1)
    X = rng.normal(size=(20, 2)) @ [[1, 0.4], [0, 0.9]]
    y = X @ [1.6, 0.4] + 0.3 * rng.normal(size=20)
    lams = [0.5, 1.0, 2.0, 4.0, 7.0, 10.0, 14.0, 20.0, 28.0]
    w = np.stack(np.meshgrid(np.linspace(-2, 2.6, 140), np.linspace(-1.6, 1.6, 100)), axis=-1)
    fine = np.union1d(lams, np.geomspace(0.01, 500, 80))
    paths = {
        prior: br.Regression(prior, intercept=False, standardize=False).map_path(X, y, fine)
        for prior in (br.Ridge(), br.Lasso())
    }

    def loss(w: np.ndarray) -> np.ndarray:
        return np.sum((y - w @ X.T) ** 2, axis=-1) / 2

    def draw(lam: float) -> tuple[list, str]:
        panels, remarks = [], []
        for prior, path in paths.items():
            mode, colour = path.loc[lam].to_numpy()[1:], br.COLORS[prior.name]
            axes = br.panel(prior.name, "w₁", "w₂")
            axes.contour(w[..., 0], w[..., 1], loss(w), [loss(mode)], colors=INK, linewidths=1)
            size = prior.penalty.of_each(w).sum(axis=-1)
            axes.contourf(
                w[..., 0], w[..., 1], size, [0, prior.penalty.of_each(mode).sum() + 1e-9], colors=colour, alpha=0.25
            )
            axes.plot([], [], color=INK, linewidth=1, label="equal RSS")
            axes.fill([], [], color=colour, alpha=0.25, label="no larger penalty")
            axes.plot(path["x1"], path["x2"], ":", color=colour, label="path along λ")
            axes.plot(*mode, "o", color=colour, markeredgecolor=INK, label="MAP")
            panels.append(axes)
            remarks.append(f"{prior.name} MAP ({mode[0]:.2f}, {mode[1]:.2f})")
        return panels, f"{'; '.join(remarks)}."

    page.slider(
        "λ",
        lams,
        draw,
        "The MAP is where a contour of the RSS touches one of the penalty. The lasso's has corners, on the axes.",
        start=20.0,
    )
    ridge, lasso = paths.values()
    page.findings(
        f"The lasso's w₂ is exactly 0 from λ = {lasso.index[lasso['x2'] == 0].min():.0f} on. The ridge's is still "
        f"{ridge['x2'].iloc[-1]:.3f} at λ = {ridge.index[-1]:.0f}."
    )


def paths(page: br.Report) -> None:
    X, y = br.load_example("diabetes")
    panels = []
    for prior, lams in {br.Ridge(): np.geomspace(0.1, 1e5, 80), br.Lasso(): np.geomspace(3, 3e4, 80)}.items():
        path = br.Regression(prior).map_path(X, y, lams)[list(X)] * X.std(ddof=0)
        panels.append(br.panel(prior.name, "λ", "weight per sd of the column", xscale="log"))
        for index, column in enumerate(path):
            panels[-1].plot(path[column], "-" if index < 8 else "--", linewidth=1.2, label=column)
    page.figure(
        panels,
        "The same with ten weights, on the diabetes data of Efron and others (2004): smooth shrinking, against "
        "dropping out one by one.",
    )


def dropout_and_input_noise(page: br.Report) -> None:
    rng, (x, y) = np.random.default_rng(1), SINE.sample(30, seed=1)
    rate, blur, copies = 0.3, 0.015, 2000

    def panel(title: str, prior: br.Prior, corrupted: np.ndarray) -> tuple:
        """Least squares on many corrupted copies of the data, against the prior's MAP on the clean data."""
        regression = br.Regression(prior, BUMPS, intercept=False, standardize=False)
        by_prior = regression.find_map(x, y).predict(GRID)
        by_training = BUMPS(GRID) @ np.linalg.lstsq(corrupted, np.tile(y, copies))[0]
        axes = br.panel(title, "x", "y", ylim=(-1.8, 1.8))
        axes.plot(x, y, "o", color=INK, markersize=3, label="data")
        axes.plot(GRID, by_training, color=GREY, linewidth=4, alpha=0.5, label="trained on corrupted copies")
        axes.plot(GRID, by_prior, color=ORANGE, label="the prior's MAP")
        return axes, np.sqrt(np.mean((by_prior - by_training) ** 2))

    repeated = np.tile(x[:, 0], copies)
    masked = BUMPS(repeated) * (rng.random((len(repeated), BUMPS.size)) > rate) / (1 - rate)
    left, dropout_gap = panel(f"Dropout at rate {rate}", br.Dropout(rate), masked)
    blurred = BUMPS(repeated + blur * rng.normal(size=len(repeated)))
    right, blur_gap = panel(f"Input noise of sd {blur}", br.GradientPenalty(lam=len(x) * blur**2), blurred)
    page.figure(
        [left, right],
        f"Actual training on {copies:,} randomly corrupted copies of the data, and the closed-form prior.",
    )
    page.findings(
        f"The curves differ by {dropout_gap:.3f} (root mean square) for dropout, where the match is exact but for the "
        "finite number of masks.",
        f"They differ by {blur_gap:.3f} for input noise, where it holds only while the blur is small beside the "
        "bumps' width.",
    )


def which_prior_wins(page: br.Report) -> None:
    columns, groups = 30, np.repeat(np.eye(6), 5, axis=1)

    def independent(rng: np.random.Generator, n: int) -> np.ndarray:
        return rng.normal(size=(n, columns))

    def correlated(rng: np.random.Generator, n: int) -> np.ndarray:
        return 0.95 * rng.normal(size=(n, 6)) @ groups + 0.31 * independent(rng, n)

    truths = {
        "sparse": br.Simulation(lambda X: X[:, :3].sum(axis=1), independent, 1),
        "dense": br.Simulation(lambda X: 0.32 * X.sum(axis=1), independent, 1),
        "correlated": br.Simulation(lambda X: 0.25 * X[:, :10].sum(axis=1), correlated, 1),
    }
    models, table, findings = {family.name: br.Regression(family()) for family in FAMILIES}, {}, []
    for name, problem in truths.items():
        result = br.decompose(models, problem, n=50, datasets=80, estimator="mean", posterior=False, test_points=300)
        errors = result["member_test_error"].to_pandas().T
        table[name] = errors.mean() - 1
        first, second = errors.mean().sort_values().index[:2]
        lead = errors[second] - errors[first]  # paired: every prior saw the same data sets
        outcome = "a clear win" if lead.mean() > 2 * lead.sem() else "too close to call"
        findings.append(
            f"**{name.capitalize()} truth:** {first} leads {second} by {lead.mean():.3f} ± {lead.sem():.3f}, {outcome}."
        )
    page.table(
        pd.DataFrame(table),
        "Test error above the noise, for the posterior mean with its strength learned: 50 rows, 30 columns.",
    )
    page.findings(*findings)


def build() -> br.Report:
    page = br.Report("Penalties are priors", __doc__)
    page.section("A loss is a negative log posterior").text(
        r"""
        Bayes' rule says that the posterior is proportional to likelihood times prior. Take negative logs, and multiply
        by $\sigma^2$:

        $$-\sigma^2 \log p(w \mid y) = \tfrac{1}{2}\mathrm{RSS} - \sigma^2 \log p(w) + \text{constant}$$

        So the most probable weights, the **MAP**, minimise $\mathrm{RSS}/2 + \lambda \cdot \mathrm{penalty}(w)$, where

        $$w_j \sim \mathrm{Normal}(0, s) \quad \text{gives} \quad \tfrac{1}{2} \sum_j w_j^2,
        \quad \lambda = \sigma^2 / s^2$$

        $$w_j \sim \mathrm{Laplace}(0, s) \quad \text{gives} \quad \sum_j |w_j|, \quad \lambda = \sigma^2 / s$$

        Some courses put $\lambda' = 1 / (2 s^2)$ on $\sum_j w_j^2$, at unit noise. That is our $\lambda / 2$. The
        elastic net mixes the two penalties. The horseshoe has a spike at 0 and very heavy tails; the spike is
        infinite, so it has no MAP.
        """
    )
    beliefs(page)
    page.code(beliefs)
    page.section("Why the lasso's MAP has zeros").text(
        "Near 0 a squared penalty stops pulling, so any evidence at all moves a weight off 0. An absolute penalty "
        "pulls with force λ all the way in, and holds a weight at 0 until the data pull harder."
    )
    two_weights(page)
    paths(page)
    page.code(two_weights, paths)
    page.section("Dropout and input noise are priors too").text(
        r"""
        Zero each feature with probability $r$, and divide the rest by $1 - r$. Averaged over masks, the loss gains a
        term in the diagonal of the Gram matrix $G = \Phi^\top \Phi$:

        $$\mathbb{E}[\mathrm{RSS}/2] = \mathrm{RSS}/2 + \frac{r}{1 - r} \cdot \tfrac{1}{2} \sum_j G_{jj} w_j^2$$

        Or blur each input by noise of sd $t$. To first order, $f(x + \varepsilon) = f(x) + \varepsilon f'(x)$, so

        $$\mathbb{E}[\mathrm{RSS}/2] \approx \mathrm{RSS}/2 + n t^2 \cdot \tfrac{1}{2}\, \mathrm{mean}(f'(x_i)^2)$$

        Both extra terms are quadratic in $w$, so both are Gaussian priors: `Dropout` and `GradientPenalty`.
        """
    )
    dropout_and_input_noise(page)
    page.code(dropout_and_input_noise)
    page.section("Which prior wins?").text(
        "Expect it to be the one that resembles the truth. A sparse truth has 3 large weights; a dense one has 30 "
        "small ones; and in "
        "the correlated one, columns come in near-identical groups of five, of which two groups matter."
    )
    which_prior_wins(page)
    page.code(which_prior_wins)
    return page.exercises(
        "On standardised columns $G_{jj} = n$. Which ridge λ equals dropout at rate 0.5? Check it with `find_map`.",
        "Raise `blur` to 0.05, the bumps' width. Why do the two curves part?",
        "Give the sparse truth 10 non-zero weights, then 20. When does the ridge catch up?",
    )


if __name__ == "__main__":
    br.Report.publish(build)
