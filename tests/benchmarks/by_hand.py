"""The peer for `bayesreg report`: the smallest script that compares ridge and lasso on diabetes with today's tools."""

import runpy
import sys
from pathlib import Path

import arviz as az
import pymc as pm
from mlxtend.evaluate import bias_variance_decomp
from sklearn import datasets, linear_model, model_selection, preprocessing

out, fits = Path(sys.argv[1]), {}
X, X_test, y, y_test = model_selection.train_test_split(*datasets.load_diabetes(return_X_y=True), random_state=0)
scaler = preprocessing.StandardScaler().fit(X)
X, X_test = scaler.transform(X), scaler.transform(X_test)
for name, peer, rows in (("ridge", linear_model.Ridge, 1), ("lasso", linear_model.Lasso, len(y))):
    with runpy.run_path(str(Path(__file__).parents[2] / "models" / f"{name}.py"))["build"](X, y):
        fit = fits[name] = pm.sample(
            chains=4, random_seed=1, var_names=["w", "intercept", "sigma", "scale", "lam"], progressbar=False
        )
        pm.compute_log_likelihood(fit, progressbar=False)
        pm.sample_posterior_predictive(fit, extend_inferencedata=True, progressbar=False)
        pm.set_data({"X": X_test})
        pm.sample_posterior_predictive(fit, predictions=True, extend_inferencedata=True, progressbar=False)
    az.diagnose(fit)
    bias_variance_decomp(peer(float(fit.posterior["lam"].median()) / rows), X, y, X_test, y_test, loss="mse")
    for plot in ("forest", "ppc_dist", "loo_pit", "rank", "trace_dist"):
        getattr(az, f"plot_{plot}")(fit).savefig(out / f"{name}-{plot}.png")
    fit.to_netcdf(out / f"{name}.nc")
az.compare(fits)
