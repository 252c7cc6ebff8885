import re

import pandas as pd
import pytest
from arviz_plots import plot_forest

import bayesreg as br
from bayesreg.common.words import literal, number
from bayesreg.pages.style import name_rows


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0, "0"), (1234.5, "1,234"), (-0.012345, "−0.0123"), (9.996, "10.0"), (2e-7, "2e−7"), (1.5e10, "1.5e10")],
)
def test_numbers(value, text):
    assert number(value) == text


@pytest.mark.parametrize("text", ["<script>x</script>", "$a$ and $b$", "*a* _b_ `c`", "[a](b)", "# 1. - &amp; \\"])
def test_a_users_text_stays_text(text):
    axes = br.panel(text, text, text)
    axes.plot([0, 1], label=text)
    page = br.Report(text).text(literal(text)).figure(axes, literal(text)).table(pd.DataFrame({text: [text]}, [text]))
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert page.html().count(escaped) == 11
    assert "<math" not in page.html()


def test_a_slider_shows_one_frame_and_its_drawings_share_no_id():
    def draw(value):
        axes = br.panel("title", "x", "y")
        axes.plot([0, value], label="line")
        return axes, f"at {value}"

    page = br.Report("t").slider("a", [1, 2, 3], draw, "caption", start=3).html()
    assert re.findall(r'class="frame" data-value="(\d)"( hidden)?', page) == [
        ("1", " hidden"),
        ("2", " hidden"),
        ("3", ""),
    ]
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))


def test_aligned_maths_is_set_as_a_table():
    page = br.Report("t").text(r"$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$").html()
    assert page.count("<mtr>") == 2
    assert "<mi>&" not in page


def test_a_figure_can_be_an_arviz_plot():
    fit = br.Regression().fit(pd.DataFrame({"dose": [1, 2, 4, 3, 7]}), [1, 3, 4, 4, 8], draws=400)
    assert ">dose<" in br.Report("t").figure(plot_forest(fit.idata, var_names=["w"], combined=True), "caption").html()
    with pytest.raises(br.InputError, match="ArviZ plot"):
        br.Report("t").figure(fit, "caption")


@pytest.mark.parametrize("start", ["A very long name that many columns share, " * 2, "서울특별시 아파트 가격 " * 4])
def test_long_names_are_shown_whole(start):
    names = [f"{start}{number} and the same ending" for number in (1, 2)]
    axes = br.panel()
    name_rows(axes, names)
    assert [text.get_text().replace("\n", " ") for text in axes.texts] == names


def test_a_table_too_wide_to_print_comes_in_parts():
    page = br.Report("t").table(pd.DataFrame([range(20)])).html()
    assert (page.count("<table>"), page.count("<td>")) == (3, 20)


def test_a_colour_has_one_meaning():
    meanings = {name: colour for name, colour in br.COLORS.items() if name != "truth"}
    assert len(set(meanings.values())) == len(meanings)


@pytest.mark.parametrize(("values", "cause"), [([], "at least one value"), ([1, 2], "cannot start at 3")])
def test_a_slider_with_no_frame_to_start_at_is_refused(values, cause):
    with pytest.raises(br.InputError, match=cause):
        br.Report("t").slider("a", values, lambda value: (br.panel(), ""), "caption", start=3)
