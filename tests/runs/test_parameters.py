"""A notebook's parameters, in a kernel whose cells are edited and run again."""

import pytest

from vpnb import Config, InputError, values
from vpnb.runs.parameters import read

FIRST = "# Parameters. They are read from this cell.\n"
FIRST += "dataset = 'dsprites'\nmodel = 'vpgan'\nbudget = 'quick'\n"


def kernel(*cells):
    namespace = {"In": ["", *cells]}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def test_a_setting_typed_into_the_first_cell_is_taken_and_a_misspelt_one_refused():
    assert Config.from_notebook(kernel(FIRST + "home = 3\nr1_weight = home")).r1_weight == 3
    with pytest.raises(InputError, match="Did you mean 'r1_weight'"):
        Config.from_notebook(kernel(FIRST + "r1_wieght = 3"))


def test_a_deleted_line_is_no_longer_in_force():
    without_model = FIRST.replace("model = 'vpgan'\n", "")
    assert Config.from_notebook(kernel(FIRST + "steps = 5", without_model)) == Config(
        dataset="dsprites"
    )


def test_a_scratch_variable_is_no_setting():
    scratch = "# Parameters of my plot\nsize = 8\nseed = 4\nmodel = object()"
    assert Config.from_notebook(kernel(FIRST, scratch)) == Config(dataset="dsprites", model="vpgan")


def test_a_computed_value_is_the_kernels_and_is_not_computed_again():
    namespace = kernel(FIRST + "import os\nseed = os.urandom(2)[0] + os.urandom(1)[0] * 256")
    assert Config.from_notebook(namespace).seed == namespace["seed"]


def test_papermills_cell_wins_until_the_first_cell_is_run_without_it():
    injected = "# Parameters\nsteps = 7\nmodel = 'infogan'\n"
    config = Config.from_notebook(kernel(FIRST, injected))
    assert (config.dataset, config.model, config.steps) == ("dsprites", "infogan", 7)
    assert Config.from_notebook(kernel(FIRST, injected, FIRST)).model == "vpgan"


def test_the_budget_variable_reaches_only_notebooks_that_have_a_budget(monkeypatch):
    monkeypatch.setenv("VPNB_BUDGET", "smoke")
    namespace = {"run": "examples/one", "budget": "quick"}
    assert vars(read(namespace, run=values.text)) == {"run": "examples/one"}
    assert read(namespace, run=values.text, budget=values.text).budget == "smoke"
