import html
import io
import shutil
from datetime import UTC, datetime
from pathlib import Path

import ipywidgets as ui
import numpy as np
import pytest
import torch
from PIL import Image

import vpnb


def find(widget, kind, **traits):
    own = isinstance(widget, kind) and all(getattr(widget, k) == v for k, v in traits.items())
    below = (w for child in getattr(widget, "children", ()) for w in find(child, kind, **traits))
    return [widget] * own + [*below]


def pixels(image):
    return np.array(Image.open(io.BytesIO(image.value)))


def words(widget):
    return " ".join(part.value for part in find(widget, ui.HTML))


def press(widget, label):
    find(widget, ui.Button, description=label)[0].click()


def upload(widget, name, content):
    file = {"name": name, "type": "", "size": len(content), "content": memoryview(content)}
    find(widget, ui.FileUpload)[0].value = [file | {"last_modified": datetime.now(UTC)}]


class Tint(torch.nn.Module):
    """The first three latents are red, green and blue, from −1 to 1."""

    latent_dim, calls = 4, 0

    def forward(self, z):
        self.calls += 1
        return (z[:, :3, None, None] / 4).expand(-1, -1, 8, 8)

    def encode(self, images):
        return torch.nn.functional.pad(4 * images.mean((2, 3)), (0, 1))


@pytest.fixture
def run(root):
    return Path(shutil.copytree(root / "tests/fixtures/format-1", "run"))


def test_a_slider_changes_the_picture_and_the_strip_sweeps_it():
    view = vpnb.explore(model := Tint(), value_range=(-1, 1))
    sliders, (picture, strip) = find(view, ui.FloatSlider), find(view, ui.Image)
    sliders[1].value = 2
    assert pixels(picture)[0, 0].tolist() == [128, 191, 128]
    np.testing.assert_allclose(pixels(strip)[0, ::66, 1], np.linspace(64, 191, 10), atol=1)
    before = model.calls
    sliders[1].value = 1
    assert (model.calls - before, model.training) == (1, True)
    (pages,) = find(view, ui.Stack)
    assert (find(pages.children[1], ui.FloatSlider), pages.selected_index) == ([sliders[3]], 0)
    assert "unused" in sliders[3].description


def test_random_play_and_reset():
    view = vpnb.explore(Tint(), value_range=(-1, 1))
    state = torch.get_rng_state()
    press(view, "Random")
    drawn = [slider.value for slider in find(view, ui.FloatSlider)]
    find(view, ui.Play)[0].value = 10
    first, *rest = (slider.value for slider in find(view, ui.FloatSlider))
    assert (first != drawn[0], rest) == (True, drawn[1:])
    find(view, ui.Play)[0].value = 0  # which is what ■ does
    assert [slider.value for slider in find(view, ui.FloatSlider)] == drawn
    find(view, ui.FloatSlider)[1].value = 3
    press(view, "Reset")
    assert [slider.value for slider in find(view, ui.FloatSlider)] == drawn != [0] * 4
    assert torch.equal(state, torch.get_rng_state())


def test_an_upload_starts_both_models_and_a_bad_one_is_explained():
    view = vpnb.explore(Tint(), Tint(), value_range=(-1, 1))
    Image.new("RGB", (30, 20), (255, 40, 90)).save(buffer := io.BytesIO(), "png")
    upload(view, "a.png", buffer.getvalue())
    assert [pixels(p)[0, 0].tolist() for p in find(view, ui.Image, width="256")] == [
        [255, 40, 90]
    ] * 2
    upload(view, "<b>.png", b"no picture")
    assert "&lt;b&gt;.png is not a JPEG" in words(view)


def test_a_run_starts_from_its_data_and_has_a_selector_for_its_category(tiny):
    opened = vpnb.train(tiny(model="cascade_vp", width=1, centre=False, steps=1))
    view = vpnb.explore(opened)
    press(view, "Data image")
    row = int(words(view).split("Row ")[1].split()[0].replace(",", ""))
    code = opened.encode(opened.load_data().images(row))[0]
    (selector,) = find(view, ui.ToggleButtons)
    shown = sorted(slider.value for slider in find(view, ui.FloatSlider))
    np.testing.assert_allclose(shown, sorted(code[:-1].tolist()), atol=0.02)
    assert (selector.value, len(selector.options)) == (code[-1], 3)
    before = find(view, ui.Image, width="256")[0].value
    selector.value = (selector.value + 1) % 3
    assert find(view, ui.Image, width="256")[0].value != before


def test_a_name_is_kept_with_the_run_and_stays_text(run):
    view, name = vpnb.explore(run), "<i>é & co"
    find(view, ui.Dropdown, description="Sweep")[0].value = 2
    find(view, ui.Text)[0].value = name
    assert vpnb.load_run(run).names == {2: name}
    labels = [slider.description for slider in find(vpnb.explore(run), ui.FloatSlider)]
    assert sum(html.escape(name) in label for label in labels) == 1
    with vpnb.load_run(run).folder.lock():
        find(view, ui.Text)[0].value = "other"
    assert "not saved. Another process" in words(view)
    assert find(view, ui.Text)[0].value == name
    assert not any("other" in slider.description for slider in find(view, ui.FloatSlider))
    press(view, "Reset")
    assert "Another process" not in words(view)
    find(view, ui.Text)[0].value = ""
    assert vpnb.load_run(run).names == {}


def test_a_name_that_arrives_after_another_slider_has_moved_goes_to_its_own_latent(run):
    vpnb.load_run(run).rename(2, "kept")
    view = vpnb.explore(run)
    find(view, ui.Dropdown, description="Sweep")[0].value = 1
    (field,) = find(view, ui.Text)
    find(view, ui.Dropdown, description="Sweep")[0].value = 2
    field.value = "late"
    assert (vpnb.load_run(run).names, find(view, ui.Text)[0].value) == (
        {1: "late", 2: "kept"},
        "kept",
    )


def test_a_name_is_not_said_to_be_saved_once_the_run_has_moved(run):
    view = vpnb.explore(run)
    run.rename("moved")
    find(view, ui.Text)[0].value = "lost"
    assert "not saved. The run is no longer in" in words(view)
    assert not run.exists()


def test_exports_overwrite_nothing(run):
    view = vpnb.explore(run)
    for label in ("PNG", "PNG", "GIF"):
        press(view, label)
    files = sorted(Path("runs/exports").iterdir())
    assert [Image.open(file).is_animated for file in files] == [True, False, False]


def test_the_examples_are_small_named_and_grouped_by_level(root):
    for example in (root / "examples").glob("*-*"):
        assert sum(path.stat().st_size for path in example.iterdir()) < 5e6
    view = vpnb.explore(*sorted((root / "examples").glob("3dshapes-*")))
    assert len(find(view, ui.FloatSlider)) == 18
    assert "Level 1, at 8 px" in words(view)
    assert "Level 2, at 16 px" in words(view)
    assert all(
        ("%" in s.description) != ("unused" in s.description) for s in find(view, ui.FloatSlider)
    )
    assert any("floor hue" in slider.description for slider in find(view, ui.FloatSlider))


def test_512_latents_come_in_pages():
    view = vpnb.explore(lambda z: z.sigmoid().reshape(-1, 1, 16, 32), latent_dim=512)
    (pages,) = find(view, ui.Stack)
    assert [len(find(page, ui.FloatSlider)) for page in pages.children] == [20] * 25 + [12]
    find(view, ui.Dropdown, description="Sweep")[0].value = 100
    assert "latent 100" in find(pages.children[pages.selected_index], ui.FloatSlider)[0].description


def test_three_lines_lead_from_a_generator_to_named_directions():
    model, options = Tint(), {"value_range": (-1, 1), "directions": [[0, 1, 0, 0], [0.04, 0, 0, 0]]}
    options["prior"] = lambda n: 1 + torch.randn(n, 4)
    score = vpnb.vp_score(model, protocol="smoke", **options)
    view = vpnb.explore(
        model, names=["green"], score=score, encoder=lambda x: torch.zeros(1, 4), **options
    )
    green, faint = find(view, ui.FloatSlider)
    assert "green" in green.description
    assert "unused" in faint.description
    green.value = 1
    assert pixels(find(view, ui.Image)[0])[0, 0].tolist() == [159, 191, 159]
    find(view, ui.Text)[0].value = "tint"
    assert html.escape("names={0: 'tint'}") in words(view)
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), "png")
    upload(view, "a.png", buffer.getvalue())
    assert pixels(find(view, ui.Image, width="256")[0])[0, 0].tolist() == [128] * 3


def test_each_data_set_at_hand_starts_its_own_model_and_any_copy_will_do(root, celeba):
    examples = [root / "examples" / name for name in ("celeba-vpgan", "3dshapes-cascade_vp")]
    view = vpnb.explore(*examples)
    assert not find(view, ui.Button, description="Data image: celeba")
    faces = find(view, ui.Image, width="256")[0].value
    press(view, "Data image: 3dshapes")
    assert (words(view).count("Row "), find(view, ui.Image, width="256")[0].value) == (1, faces)
    celeba()
    press(view := vpnb.explore(*examples), "Data image: celeba")
    assert "> 00000" in words(view)


def test_random_draws_near_the_middle_unless_the_spread_is_raised():
    view = vpnb.explore(Tint(), value_range=(-1, 1))
    press(view, "Random")
    near = np.array([slider.value for slider in find(view, ui.FloatSlider)])
    find(view, ui.Dropdown, value=0.4)[0].value = 1.0
    np.testing.assert_allclose([s.value for s in find(view, ui.FloatSlider)], near / 0.4, atol=1e-5)
    assert abs(near).max() <= 0.8


def test_the_edited_picture_is_saved_at_its_own_size_until_random_replaces_it():
    view = vpnb.explore(Tint(), value_range=(-1, 1))
    photo = np.random.default_rng(0).integers(100, 150, size=(30, 30, 3), dtype=np.uint8)
    Image.fromarray(photo).save(buffer := io.BytesIO(), "png")
    upload(view, "me.png", buffer.getvalue())
    find(view, ui.FloatSlider)[0].value += 1.6
    press(view, "Picture")
    with Image.open("runs/exports/generator-picture-1.png") as saved:
        assert np.array_equal(saved, photo + np.array([51, 0, 0]))
    assert "me.png" in words(view)
    press(view, "Random")
    assert "me.png" not in words(view)


@pytest.mark.parametrize("by_dropdown", [True, False])
def test_a_slider_that_is_playing_goes_back_when_another_is_chosen(by_dropdown):
    view = vpnb.explore(Tint(), value_range=(-1, 1))
    first, second, *_ = find(view, ui.FloatSlider)
    find(view, ui.Play)[0].value = 10
    if by_dropdown:
        find(view, ui.Dropdown, description="Sweep")[0].value = 1
    else:
        second.value = 1
    assert (first.value, pixels(find(view, ui.Image)[0])[0, 0, 0]) == (0, 128)


def test_a_slider_that_the_browser_rounds_does_not_change_the_code():
    view = vpnb.explore(Tint(), value_range=(-1, 1), encoder=lambda x: torch.full((1, 4), -0.024))
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), "png")
    upload(view, "a.png", buffer.getvalue())
    find(view, ui.FloatSlider)[0].value = 0
    press(view, "Picture")
    with Image.open("runs/exports/generator-picture-1.png") as saved:
        assert not np.array(saved).any()


@pytest.mark.parametrize(
    ("models", "options", "cause"),
    [
        ([lambda z: z], {}, "Say how many latents"),
        ([lambda z: z, 3], {}, "latent_dim=10"),
        ([lambda z: z], {"latent_dim": 3}, "must return images"),
        ([Tint()], {}, "does not fit value_range"),
        (["nowhere"], {}, "no run at"),
    ],
)
def test_a_mistake_gets_its_cause(models, options, cause):
    with pytest.raises(vpnb.InputError, match=cause):
        vpnb.explore(*models, **options)
