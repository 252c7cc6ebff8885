"""Write docs/reference.md from the docstrings: ./run python docs/make_reference.py"""

import dataclasses
import inspect
import pkgutil
import re
import textwrap
from pathlib import Path

import bayesreg as br

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Reference

Every public name, with its arguments and an example. [The library](api.md) is the guide to how they fit together.
This page is made from the docstrings by [make_reference.py](make_reference.py), and `help(name)` shows the same text.
"""
# Names under `br`. Those with a colon are classes that you are handed, and never have to import.
TASKS = {
    "Read a table": "read_table load_example",
    "Fit and predict": "Regression Fit fitting.map_estimate:Mode tables.data:Data terms.design:Design load",
    "Choose a prior": "Ridge Lasso ElasticNet Horseshoe Dropout GradientPenalty",
    "Choose a basis or a noise model": "Polynomial Spline GaussianBasis StudentT Varying",
    "Make the whole report": "report analysis.table_report:TableReport",
    "Score and compare models": """
        compare studies.compare:Comparison studies.loo.scores:Loo
        cross_validate studies.holdout:HeldOut workflow studies.workflow:Workflow""",
    "Find what would help": "error_budget select studies.selection.choice:Selection",
    "Set the ensemble against the posterior": """
        decompose Simulation Resampling bridge choose_lam studies.strength:LamChoice standard_errors""",
    "Work with PyMC": """
        models.ridge_model models.lasso_model models.heteroscedastic_model models.multioutput_model
        CustomModel fitting.custom_fit:CustomFit""",
    "Work with scikit-learn": "BayesianRegressor",
    "Add a prior or a noise model": "Prior Penalty Mixture Noise Sampler",
    "Write a page of your own": "Report panel COLORS",
    "Errors and warnings": "InputError FitWarning",
}
# Properties that are listed with a class's attributes, each by its own docstring.
PROPERTIES = {
    "Data": ["choices", "size"],
    "Comparison": ["table", "winner", "verdict"],
    "HeldOut": ["table", "map_misleads"],
    "Selection": ["fit", "columns"],
}
LISTS = {"Args": "Arguments", "Attributes": "Attributes"}
WIDTH = 100


@dataclasses.dataclass(frozen=True)
class Entry:
    title: str
    value: object
    call: str | None  # how a call starts; None for what users do not call

    @classmethod
    def named(cls, name):
        value = pkgutil.resolve_name(f"bayesreg.{name}" if ":" in name else f"bayesreg:{name}")
        is_handed = ":" in name or value is br.Fit
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        is_called = callable(value) and not (is_handed or is_error)
        return cls(name.rpartition(":")[2], value, f"br.{name}" if is_called else None)

    @property
    def link(self):
        anchor = self.title.replace(".", "").lower()
        if self.value is br.Report:  # the function `report` comes first, and anchors have no capitals
            anchor += "-1"
        return f"[`{self.title}`](#{anchor})"


def entries_by_task():
    return {task: [Entry.named(name) for name in names.split()] for task, names in TASKS.items()}


def sections(value):
    """A docstring's parts by their headings. The opening text is under ""."""
    opening, *rest = re.split(r"^(Args|Attributes|Returns|Raises|Example):\n", inspect.getdoc(value) or "", flags=re.M)
    bodies = [textwrap.dedent(body).strip() for body in rest[1::2]]
    return {"": opening.strip()} | dict(zip(rest[::2], bodies, strict=True))


def items(section):
    """The (names, description) pairs of Args or Attributes."""
    return re.findall(r"^(.+?): (.*)", re.sub(r"\n +", " ", section), flags=re.M)


def own_members(cls):
    """What a class has from bayesreg, less the private: each name, with the class that defines it."""
    members = {}
    for owner in reversed(cls.__mro__):
        if owner.__module__.startswith("bayesreg."):
            members |= {name: owner for name in vars(owner) if not name.startswith("_")}
    return members


def methods(entry):
    """Those that are meant for users, as is shown by their having an example."""
    if not inspect.isclass(entry.value):
        return []
    found = []
    for name in own_members(entry.value):
        method = getattr(entry.value, name)
        if inspect.isroutine(method) and "Example" in sections(method):
            found.append(Entry(f"{entry.title}.{name}", method, f"{entry.title}.{name}"))
    return found


def signature(entry):
    """Without the types, which the descriptions give in words."""
    hidden = {"self"}
    if dataclasses.is_dataclass(entry.value):  # a field that is not shown is one that is learned, as knots are
        hidden |= {field.name for field in dataclasses.fields(entry.value) if not field.repr}
    parameters = []
    for name, parameter in inspect.signature(entry.value).parameters.items():
        if name not in hidden:
            parameters.append(parameter.replace(annotation=parameter.empty))
    text = re.sub(r"<[^,]*>", "...", str(inspect.Signature(parameters)))  # a default that has no short form
    return textwrap.fill(entry.call + text, WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def bullets(entry, heading, body):
    properties = PROPERTIES.get(entry.title, []) if heading == "Attributes" else []
    pairs = [(name, inspect.getdoc(getattr(entry.value, name))) for name in properties] + items(body)
    return "\n".join(f"- `{names.replace(', ', '`, `')}`: {description}" for names, description in pairs)


def describe(entry, level):
    """Its paragraphs of Markdown."""
    paragraphs = [f"{'#' * level} {entry.title}"]
    if entry.call:
        paragraphs.append(f"```py\n{signature(entry)}\n```")
    for heading, body in sections(entry.value).items():
        if heading in LISTS:
            paragraphs += [f"**{LISTS[heading]}**", bullets(entry, heading, body)]
        elif heading == "Example":
            paragraphs.append(f"```pycon\n{body}\n```")
        else:
            paragraphs.append(f"**{heading}:** {body}" if heading else body)
    return paragraphs


def method_homes(entries):
    """Where each method is described: under the class that defines it if that is listed, else under its first heir."""
    listed = {entry.value.__name__ for entry in entries if inspect.isclass(entry.value)}
    homes = {}
    for entry in entries:
        for method in methods(entry):
            owner = method.value.__qualname__.partition(".")[0]
            if owner == entry.title or owner not in listed:
                homes.setdefault(method.value.__qualname__, method)
    return homes


def page():
    by_task = entries_by_task()
    homes = method_homes([entry for entries in by_task.values() for entry in entries])
    rows = [f"| {task} | {', '.join(entry.link for entry in entries)} |" for task, entries in by_task.items()]
    paragraphs = [INTRODUCTION.strip(), "\n".join(["| To | Use |", "|---|---|", *rows])]
    for task, entries in by_task.items():
        paragraphs.append(f"## {task}")
        for entry in entries:
            paragraphs += describe(entry, level=3)
            described = [homes[method.value.__qualname__] for method in methods(entry)]
            if described:
                paragraphs.append(f"**Methods:** {', '.join(method.link for method in described)}")
            for method in described:
                if method.title.startswith(f"{entry.title}."):
                    paragraphs += describe(method, level=4)
    text = "\n\n".join(paragraphs) + "\n"
    return re.sub(r"\bdocs/([\w-]+\.md)", r"[\1](\1)", text)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
