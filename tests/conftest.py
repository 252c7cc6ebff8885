import os
import shutil

import pytest

import bayesreg as br

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def diabetes():
    return br.load_example("diabetes")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
