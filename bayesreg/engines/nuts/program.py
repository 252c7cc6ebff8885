"""The posterior of a user's PyMC model: draws from it, and its peaks."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.distributions.shape_utils import change_dist_size
from scipy.optimize import minimize

from bayesreg.common.arrays import Array
from bayesreg.engines.nuts import sampling
from bayesreg.engines.nuts.contract import kept_names
from bayesreg.engines.nuts.density import CompiledDensity, Density
from bayesreg.engines.nuts.likelihood import log_likelihood
from bayesreg.engines.nuts.templates import COMPILING, Compilations, Template
from bayesreg.engines.problem import Sampled

DENSITIES = Compilations(CompiledDensity)
# A short warm-up that also learns how the variables are correlated halves the work. With fewer variables than these it
# tends to leave a chain stuck in a funnel, and with more its own algebra costs more than it saves.
SHORTCUT = {"tune": 400, "adaptation": "low_rank", "mass_matrix_eigval_cutoff": 2}
SHORTCUT_SIZES = range(10, 51)
LEVEL_GROUND = 1e-3  # the largest slope, per posterior sd, at which a climb has reached a peak


class Program:
    """A built model. Builds that differ only in their numbers share one compilation."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        with COMPILING:
            self.names = kept_names(model)
            point = model.initial_point(random_seed=0)
        self.start = [point[variable.name] for variable in model.value_vars]

    def template(self, jacobian: bool = True) -> tuple[Template, list[Array]]:
        """The log density and the variables to keep, as a function of the unconstrained ones."""
        model = self.model
        with COMPILING:
            log_prior = model.logp(model.free_RVs + model.potentials, jacobian=jacobian)
            # PyMC's own likelihood would have the number of rows built in, if y was given as a plain array.
            observed = pytensor.shared(pm.pytensorf.extract_obs_data(model.rvs_to_values[model["y"]]))
            of_any_length = change_dist_size(model["y"], (observed.shape[0],))
            target, *kept = model.replace_rvs_by_values([of_any_length, *(model[name] for name in self.names)])
            logp = log_prior + log_likelihood(target, observed).sum()
            return Template.of(model.value_vars, [logp, *kept])

    def density(self, jacobian: bool = True) -> Density:
        template, values = self.template(jacobian)
        return DENSITIES[template].given([value.shape for value in self.start], values)

    @property
    def has_shortcut(self) -> bool:
        return sum(value.size for value in self.start) in SHORTCUT_SIZES

    def sample(self, draws: int, chains: int, rng: np.random.Generator, *, quick: bool, shortcut: bool) -> Sampled:
        """`quick` is for one fit among many: one core, a short warm-up and no second try.

        The statistics gain "position": the free variables, unconstrained and end to end.
        """
        density = self.density()
        centre = np.concatenate([value.ravel() for value in self.start])
        settings: dict[str, Any] = dict(SHORTCUT) if shortcut else {"tune": 1000}
        if quick:
            settings |= {"tune": 300, "cores": 1}
        tree = sampling.run(density.called_natively(centre), draws, chains, rng, retry=not quick, **settings)
        positions = tree.posterior["position"].values
        variables = dict(zip(self.names, density.kept_at(positions), strict=True))
        return Sampled(variables, sampling.statistics(tree) | {"position": positions})

    def peaks(self, starts: Array, spread: Array) -> list[dict[str, Array]] | None:
        """The variables at the peak nearest each start, or None if a climb ends on a slope or a kink."""
        density = self.density(jacobian=False)  # so that the peak is the one on the variables' own scales

        def downhill(z: Array, start: Array) -> tuple[float, Array]:
            logp, gradient, *_ = density(start + spread * z)
            return -float(logp), -gradient * spread

        peaks = []
        for start in starts:
            options = {"ftol": 0, "gtol": 1e-7}
            found = minimize(downhill, np.zeros_like(start), (start,), jac=True, method="L-BFGS-B", options=options)
            if not np.abs(found.jac).max() < LEVEL_GROUND:
                return None
            _, _, *values = density(start + spread * found.x)
            peaks.append(dict(zip(self.names, values, strict=True)))
        return peaks
