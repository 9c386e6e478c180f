import re


def test_the_manuals_python_examples_run(root):
    page = (root / "docs/python.md").read_text(encoding="utf-8")
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL):
        exec(example, namespace)
    assert namespace["reconstructions"].shape == (2, 1, 32, 32)
    assert namespace["score"].value > namespace["score"].chance
