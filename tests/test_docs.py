import re

import pytest


@pytest.mark.parametrize("page", ["python", "scoring", "metrics", "explorer"])
def test_the_manuals_python_examples_run(root, page):
    text = (root / f"docs/{page}.md").read_text(encoding="utf-8")
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL):
        exec(example, namespace)
    assert "vpnb" in namespace
    assert page == "explorer" or 0 < namespace["score"].value <= 1
