from vpnb.runs.parameters import gather


def test_the_budget_variable_reaches_only_notebooks_that_have_a_budget(monkeypatch):
    monkeypatch.setenv("VPNB_BUDGET", "smoke")
    namespace = {"run": "examples/one", "budget": "quick"}
    assert gather(namespace, ["run"]) == {"run": "examples/one"}
    assert gather(namespace, ["run", "budget"]) == {"run": "examples/one", "budget": "smoke"}
