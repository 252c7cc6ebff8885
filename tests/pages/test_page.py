import re

import pandas as pd
import pytest

import bayesreg as br
from bayesreg.common.words import literal, number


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
