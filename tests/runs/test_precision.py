import json
import signal
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import vpnb
from vpnb import Config, InputError, devices, load_dataset, load_run
from vpnb.models import MODELS
from vpnb.nn import precision
from vpnb.runs.fit import fit
from vpnb.runs.folder import RunFolder
from vpnb.runs.loop import start, stepping
from vpnb.runs.opening import open_data
from vpnb.tables.records import groups, read_runs

CPU = torch.device("cpu")
PAIR = ("float32", "bfloat16")
WIDE_GAN = {"model": "vpgan", "layers": "U8 M2:8 N8 U8 M2:8", "critic": "residual"}
ROUNDING = ("qlae", "tripod")  # with few levels, a tiny change may round a code the other way
KINDS = [
    *({"model": model} for model in MODELS if model not in ROUNDING),
    {"model": "qlae", "levels": 1024},
    {"model": "tripod", "levels": 1024, "hessian_weight": 0},  # whose gradient is very noisy
    {"model": "cascade_vp", "dataset": "3dshapes"},
    {"model": "cascade_vp", "movable": True, "vp_logits": True},
    WIDE_GAN | {"vp_view": "stack"},
]


@pytest.fixture
def machine(monkeypatch):
    """Chooses whether the CPU seems to have bfloat16. With it, torch's own kernels run."""
    return lambda has: monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has)


class Types(TorchDispatchMode):
    """Notes the type in which each operation ends."""

    def __init__(self):
        super().__init__()
        self.seen = {}

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and result.is_floating_point():
            self.seen.setdefault(func.overloadpacket.__name__, set()).add(result.dtype)
        return result


def step(config, kind, number=0):
    """One step's figures and gradients, and the types of its operations."""
    data = load_dataset(config.dataset, size=config.size, source="rendered")
    trainer, images = start(config, data, CPU), data.images(torch.arange(4) * 99_991)
    with stepping(trainer, config, kind) as take, Types() as types:
        figures = take(images, number, **dict.fromkeys(config.method.supervision, images.flip(0)))
    assert {tensor.dtype for tensor in trainer.state().values()} == {torch.float32, torch.uint8}
    weights = [weight for weight in trainer.networks.parameters() if weight.grad is not None]
    return figures, torch.cat([weight.grad.flatten() for weight in weights]), types.seen


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("changes", KINDS, ids=str)
def test_only_convolutions_are_lowered_and_the_step_agrees(tiny, machine, changes, native):
    machine(native)
    config = tiny(**changes, lr=1e-6)
    number = 0 if "gan" in config.model else 11  # with R1, or with the discrete code
    (meant, slope, _), (found, low, seen) = (step(config, kind, number) for kind in PAIR)
    torch.testing.assert_close(found, meant, rtol=0.02, atol=0.02)
    assert 0 < (low - slope).norm() < 0.15 * slope.norm()
    # Tripod's second differences and the scene's colours need all their digits.
    exact = {torch.float32} if config.model in ("tripod", "scene_vae") else set()
    assert seen["convolution"] == {torch.bfloat16} | exact
    assert seen["addmm"] == seen["softplus"] == {torch.float32}


class Drawing(nn.Module):
    def __init__(self, image_shape):
        super().__init__()
        self.latent_dim = 2
        self.decoder = nn.Sequential(nn.ConvTranspose2d(2, 1, image_shape[1]), nn.Sigmoid())

    def generate(self, z):
        return self.decoder(z[:, :, None, None])

    def loss(self, images):
        return nn.functional.binary_cross_entropy(self.generate(torch.randn(4, 2)), images)


def test_a_users_convolutions_are_lowered_and_the_rest_of_the_model_is_not():
    config = Config(dataset="dsprites", model=Drawing, size=16, vp_weight=1, vp_pairs=4)
    (meant, *_), (found, _, seen) = (step(config, kind) for kind in PAIR)
    torch.testing.assert_close(found, meant, rtol=0.02, atol=0)
    assert (seen["convolution"], seen["sigmoid"]) == ({torch.bfloat16}, {torch.float32})


def test_a_network_is_as_it_was_afterwards():
    network = nn.Sequential(nn.Conv2d(1, 1, 1), vpnb.VPLoss(2, (1, 8, 8)).recognizer)
    before = network(images := torch.rand(2, 1, 8, 8))
    with precision.computing_in("bfloat16", network, CPU):
        assert not torch.equal(network(images), before)
    assert torch.equal(network(images), before)


@pytest.mark.parametrize("model", [*MODELS, Drawing])
def test_only_medium_chooses_for_itself(model):
    budgets = ("smoke", "quick", "medium", "paper")
    chosen = [Config(model=model, budget=budget).precision for budget in budgets]
    assert chosen == ["float32", "float32", "auto", "float32"]


@pytest.mark.parametrize(("capability", "meant"), [((7, 5), "float32"), ((8, 0), "bfloat16")])
def test_auto_asks_the_gpu(monkeypatch, capability, meant):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert devices.pick_precision("auto", torch.device("cuda")) == meant
    assert devices.pick_precision("auto", torch.device("mps")) == "float32"


def begin(config):
    with pytest.raises(KeyboardInterrupt):
        fit(config, open_data(config), lambda *_: signal.raise_signal(signal.SIGINT))


@pytest.mark.parametrize(("first", "meant"), [(True, "bfloat16"), (False, "float32")])
def test_a_run_keeps_its_precision_on_another_machine(tiny, machine, capfd, first, meant):
    config = tiny(budget="medium", vp_width=0.125)
    machine(first)
    begin(config)
    machine(not first)
    with Types() as types:
        run = fit(config, open_data(config))
    assert run.precision == run.folder.record()["precision"] == meant
    assert (torch.bfloat16 in types.seen["_to_copy"]) == ("bfloat16" in run.caption) == first
    assert ("no instructions" in capfd.readouterr().err) == first
    assert fit(config.replace(precision=meant), open_data(config)).config.precision == "auto"
    with pytest.raises(InputError, match=f"precision: {meant} there"):
        fit(config.replace(precision=({*PAIR} - {meant}).pop()), open_data(config))


@pytest.mark.parametrize("changes", [{}, WIDE_GAN])
def test_resuming_in_bfloat16_equals_not_stopping(tiny, changes):
    begin(config := tiny(**changes, precision="bfloat16", steps=4))
    runs = (fit(c, open_data(c)) for c in (config, config.replace(out="straight")))
    torch.testing.assert_close(*(run.model.state_dict() for run in runs), rtol=0, atol=0)


def test_a_record_without_a_precision_is_of_float32(tiny, machine, root):
    machine(False)
    begin(config := tiny(budget="medium", vp_width=0.125))
    record = RunFolder(Path(config.out)).record()
    old = {key: value for key, value in record.items() if not key.startswith("precision")}
    (Path(config.out) / "config.json").write_text(json.dumps(old))
    machine(True)
    assert fit(config, open_data(config)).precision == "float32"
    example = load_run(root / "examples/3dshapes-vpgan")
    assert (example.precision, example.config.overrides()) == ("float32", {})


def test_tables_tell_precisions_apart_however_they_were_chosen(tiny, machine, tmp_path):
    for seed, has, asked in ((0, True, "auto"), (1, False, "auto"), (0, False, "float32")):
        machine(has)
        config = tiny(budget="medium", model="beta_vae", seed=seed, precision=asked, out=None)
        vpnb.train(config.replace(metrics="independence"))
    runs = read_runs([tmp_path / "runs"], tmp_path)
    assert sorted([*group.precision] for group in groups(runs)) == [
        ["bfloat16"],
        ["float32", "float32"],
    ]


@pytest.mark.parametrize(("native", "asked"), [(True, "auto"), (False, "bfloat16")])
def test_the_probe_in_bfloat16_learns_too_and_says_so(machine, native, asked):
    def patches(z):
        return z.sigmoid()[:, :, None, None].expand(-1, -1, 8, 8)

    machine(native)
    options = {"protocol": "smoke", "visible": False, "epochs": 15, "width": 0.125}
    meant = vpnb.vp_score(patches, 3, **options)
    with Types() as types:
        found = vpnb.vp_score(patches, 3, precision=asked, **options)
    assert min(found.value, meant.value) > 0.85  # chance is a third
    assert torch.bfloat16 in types.seen["relu_"]
    assert "precision bfloat16" in str(found)
    assert "precision" not in str(meant)
