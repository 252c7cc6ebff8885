"""The lab's page, as a marimo notebook: the controls, and what each is wired to. A cell runs when its inputs change."""

import marimo

app = marimo.App(width="full", app_title="bayesreg lab", css_file="lab.css")

with app.setup:
    from functools import cache

    import marimo as mo

    from bayesreg.common.errors import InputError
    from bayesreg.lab import panels, settings
    from bayesreg.lab.board import Board
    from bayesreg.lab.computing import compute
    from bayesreg.lab.points import from_table, read_upload, sample


@app.cell
def clicks_so_far():
    get_clicks, set_clicks = mo.state(())

    def forget_clicks(_value):
        set_clicks(())

    board = Board(on_click=lambda click: set_clicks(lambda earlier: (*earlier, click)))
    mo.output.replace(board)
    return board, forget_clicks, get_clicks


@app.cell
def data_controls(forget_clicks):
    _start = settings.World()
    source = mo.ui.radio(["simulated", "my table"], value="simulated", inline=True, on_change=forget_clicks)
    truth = mo.ui.dropdown(list(settings.TRUTHS), value=_start.truth, label="truth", on_change=forget_clicks)
    rows = mo.ui.slider(steps=settings.ROWS, value=_start.rows, label="rows", on_change=forget_clicks)
    noise = mo.ui.slider(steps=settings.NOISES, value=_start.noise, label="noise", on_change=forget_clicks)
    seed = mo.ui.button(value=1, on_click=lambda last: last + 1, label="New sample", on_change=forget_clicks)
    upload = mo.ui.file(label="Open", on_change=forget_clicks)
    undo = mo.ui.button(on_click=forget_clicks, label="Undo my clicks")
    return noise, rows, seed, source, truth, undo, upload


@app.cell
def model_controls():
    _start = settings.Recipe()
    basis = mo.ui.dropdown(settings.BASES, value=_start.basis, label="basis")
    size = mo.ui.slider(1, settings.MOST_WEIGHTS, value=_start.size, label="weights")
    prior = mo.ui.dropdown(settings.PRIORS, value=_start.prior, label="prior")
    lam = mo.ui.slider(steps=settings.LAMS, value=_start.lam, label="λ")
    learn = mo.ui.checkbox(label="learn λ from the points")
    return basis, lam, learn, prior, size


@app.cell
def uploaded_table(forget_clicks, upload):
    table = None
    no_table = "Open a CSV, Excel or Parquet file with two columns of numbers. It stays on this machine."
    if upload.value:
        try:
            table = read_upload(upload.name(), upload.contents())
        except InputError as _error:
            no_table = str(_error)
    _names = [] if table is None else list(table.columns)
    x_name = mo.ui.dropdown(_names, value=_names[-2] if _names else None, label="x", on_change=forget_clicks)
    y_name = mo.ui.dropdown(_names, value=_names[-1] if _names else None, label="y", on_change=forget_clicks)
    return no_table, table, x_name, y_name


@app.cell
def side_panel(basis, lam, learn, noise, prior, rows, seed, size, source, table, truth, undo, upload, x_name, y_name):
    # Controls are hidden, never left out: one that shifts its place in the page goes back to its first value.
    def _row(control, reading="", shown=True):
        return f'<div class="{"control" if shown else "unused"}">{control}<output>{reading}</output></div>'

    _simulated = source.value == "simulated"
    _has_table = not _simulated and table is not None
    _parts = [
        "<h1>Regularization lab</h1>",
        "<h2>The points</h2>",
        _row(source),
        _row(truth, shown=_simulated),
        _row(rows, f"{rows.value:g}", shown=_simulated),
        _row(noise, f"{noise.value:g}", shown=_simulated),
        _row(seed, shown=_simulated),
        _row(upload, shown=not _simulated),
        _row(x_name, shown=_has_table),
        _row(y_name, shown=_has_table),
        "<p>Click in chart 2 or 3 to add a point, or on a point to remove it.</p>",
        _row(undo),
        "<h2>The model</h2>",
        _row(basis),
        _row(size, size.value),
        _row(prior),
        _row(learn),
        _row(lam, f"{lam.value:g}", shown=not learn.value),
    ]
    mo.Html(f'<div class="controls">{"".join(_parts)}</div>')
    return


@app.cell
def chosen_points(no_table, noise, rows, seed, source, table, truth, x_name, y_name):
    @cache
    def unclicked_points():
        if source.value == "simulated":
            return sample(settings.World(truth.value, int(rows.value), noise.value), seed.value)
        if table is None:
            raise InputError(no_table)
        return from_table(table, x_name.value, y_name.value)

    return (unclicked_points,)


@app.cell
def redraw(basis, board, get_clicks, lam, learn, prior, size, unclicked_points):
    _recipe = settings.Recipe(basis.value, size.value, prior.value, None if learn.value else lam.value)
    try:
        board.html = panels.board(compute(unclicked_points().after(get_clicks()), _recipe))
    except (InputError, ArithmeticError) as _error:
        board.html = panels.message(str(_error))
    except Exception as _error:  # the last charts must not pass for those of the new settings
        board.html = panels.message(f"The lab could not fit this ({_error!r}): try other settings.")
        raise
    return
