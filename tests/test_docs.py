import re

import pytest
from torch import nn


@pytest.mark.parametrize(
    "page",
    [
        "python",
        "scoring",
        "metrics",
        "explorer",
        "own-model",
        "directions",
        "comparing",
        "../README",
    ],
)
def test_the_manuals_python_examples_run(root, page):
    text = (root / f"docs/{page}.md").read_text(encoding="utf-8")
    # The README leaves the generator to its reader.
    layers = nn.Linear(6, 3 * 8 * 8), nn.Sigmoid(), nn.Unflatten(1, (3, 8, 8))
    namespace = {"generator": nn.Sequential(*layers)} if "README" in page else {}
    for example in re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL):
        exec(example, namespace)
    assert "vpnb" in namespace
    if page == "python":  # its run has learnt nothing
        assert namespace["score"].value == 0
    elif page not in ("explorer", "comparing"):
        assert 0 < namespace["score"].value <= 1


def test_every_link_within_the_project_leads_somewhere(root):
    for page in [root / "README.md", *root.glob("docs/*.md"), *root.glob("notebooks/*.ipynb")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), flags=re.MULTILINE)
                slugs = [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
