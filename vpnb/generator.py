"""The adapter: anyone's model, as every metric, figure and widget sees it.

It goes from flat codes to images in [0, 1], perhaps back again, and has one prior.
"""

import inspect
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Distribution
from torch.nn import functional as F
from torch.nn.modules.module import register_module_forward_pre_hook

import vpnb
from vpnb import progress
from vpnb.data.dataset import resize
from vpnb.devices import pick_device
from vpnb.errors import InputError, VpnbError, check_count, check_seed, raised
from vpnb.randomness import seeded

# Calls a user's model as it expects to be called, and leaves it as it was.

WRAP_ENCODER = (
    "vpnb needs a callable from images (N, C, H, W) in [0, 1] to codes (N, K). Wrap yours, as in "
    "lambda x: vae.encode(2 * x - 1)[0]."
)


def opened(model: Any, device: object = "auto") -> Any:
    """The model, or the run that a path leads to."""
    if isinstance(model, str | os.PathLike):
        return vpnb.load_run(model, device=str(device or "auto"))
    return model


def method(model: Any, name: str, kind: str) -> Any:
    """A model's method of this name, or else the model itself."""
    function = getattr(model, name, model)
    if not callable(function):
        found = type(model).__name__
        raise InputError(f"The {kind} must be a function, a module or a run, not {found}.")
    return function


def owner(function: Any) -> Any:
    """The object behind a method or a partial: `model.encode` is treated as `model` is."""
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__self__", function)


def behind(function: Any) -> list[Any]:
    """What a callable may compute with: its owner, and what that or its code refers to."""
    found = [own := owner(function)]
    if isinstance(function, partial):
        found += [*function.args, *function.keywords.values()]
    if inspect.isfunction(own):
        with suppress(ValueError):  # a variable of its closure that has no value yet
            variables = inspect.getclosurevars(own)
            found += [*variables.nonlocals.values(), *variables.globals.values()]
    elif not isinstance(own, nn.Module | type):
        found += getattr(own, "__dict__", {}).values()
    return [owner(value) if inspect.ismethod(value) else value for value in found]


@contextmanager
def evaluating(*functions: object) -> Iterator[None]:
    """Evaluate without gradients, and with every module in eval mode, however it is reached.

    The modules that the functions refer to are switched at once, and a hook catches any other
    when it is called. All get their modes back afterwards.
    """
    modes: dict[nn.Module, bool] = {}
    switched: list[nn.Module] = []
    thread = threading.get_ident()

    def switch(module: nn.Module) -> None:
        parts = {part: part.training for part in module.modules() if hasattr(part, "training")}
        modes.update(parts | modes)
        if parts.get(module):
            switched.append(module)
        with suppress(NotImplementedError):  # an exported module has one mode
            module.eval()

    def hook(module: nn.Module, _: object) -> None:
        ours = threading.get_ident() == thread  # another thread may be training a model of its own
        if ours and getattr(module, "training", False) and module not in modes:
            switch(module)

    try:
        for value in chain.from_iterable(map(behind, functions)):
            if isinstance(value, nn.Module):
                switch(value)
        with register_module_forward_pre_hook(hook), torch.no_grad():
            yield
    finally:
        for module in switched:
            with suppress(NotImplementedError):
                module.train()  # which a module may override
        for part, mode in modes.items():
            part.training = mode


def weight_of(value: object) -> Tensor | None:
    """A module's first floating-point weight, or such a tensor itself."""
    tensors = (
        chain(value.parameters(), value.buffers()) if isinstance(value, nn.Module) else [value]
    )
    return next((t for t in tensors if isinstance(t, Tensor) and t.is_floating_point()), None)


def placed(x: Tensor, function: object, device: torch.device | None = None) -> Tensor:
    """x on the device and in the precision of a module's weights; for other callables, `device`."""
    weight = weight_of(owner(function))
    return x.to(device or x.device) if weight is None else x.to(weight)


class Caller:
    """A callable of one tensor, in whichever way it turns out to take that.

    The first way is `placed`. If the first call fails, it is tried on the device and in the
    precision of the weights behind a lambda, and with `spatial` in the shape (N, K, 1, 1).
    """

    def __init__(
        self,
        function: Any,
        what: str,
        remedy: str,
        device: torch.device | None = None,
        spatial: bool = False,
    ) -> None:
        self.function, self.what, self.remedy = function, what, remedy
        usual = placed(torch.empty(0), function, device)
        weights = [w for w in map(weight_of, behind(function)) if w is not None]
        places = dict.fromkeys((w.device, w.dtype) for w in [usual, *weights])
        shapes = [(), (None, None)] if spatial else [()]
        self.ways = [(*place, (..., *shape)) for place in places for shape in shapes]

    def __call__(self, x: Tensor) -> Any:
        failures = []
        for way in self.ways:
            device, dtype, index = way
            try:
                own = x.to(device, dtype, copy=True, memory_format=torch.contiguous_format)
                result = self.function(own[index])
            except (VpnbError, MemoryError, torch.OutOfMemoryError):
                raise
            except Exception as error:
                failures.append(error)
            else:
                self.ways = [way]
                return result
        device, dtype, index = self.ways[0]
        given = f"one {dtype} tensor {tuple(x[index].shape)} on {device}"
        raise refusal(self.function, self.what, given, self.remedy, failures[0]) from failures[0]


def called(function: Any, what: str, form: str, *arguments: Any) -> Any:
    """What a user's function returns. If it raises, the error shows the `form` to wrap it in."""
    try:
        return function(*arguments)
    except VpnbError:
        raise
    except Exception as error:
        given = ", ".join(str(tuple(a.shape) if isinstance(a, Tensor) else a) for a in arguments)
        raise refusal(function, what, given, f"Wrap it, as in {form}.", error) from error


def refusal(function: Any, what: str, given: str, remedy: str, error: Exception) -> InputError:
    """Says how a user's callable was called, what it raised and where, and how to wrap it."""
    name = getattr(function, "__qualname__", type(function).__name__)
    return InputError(f"The {what}, {name}, was called with {given}, and {raised(error)}\n{remedy}")


def as_tensor(value: Any, demand: str) -> Tensor:
    """A tensor of a tensor or an array. `demand` begins the error for anything else."""
    if isinstance(value, Tensor):
        return value.detach()
    if hasattr(value, "__array__") and (array := np.array(value)).dtype.kind in "buif":
        return torch.from_numpy(array)
    raise InputError(
        f"{demand}, as a tensor or an array, not {type(value).__name__}. If they are a part of "
        "that, pick them out with a lambda."
    )


# What a person can see of a change in an image, and so which latents are live.
#
# A change counts as far as it exceeds four grey levels of 255, with the image reduced to 32 px. A
# latent is live if what is left of its change has a root mean square of one grey level, and a
# twentieth of the strongest latent's.

UNSEEN, LIVE = 4.0, 1.0  # grey levels
LIVE_SHARE = 0.05
SIDE = 32


def reduced(images: Tensor, side: int = SIDE) -> Tensor:
    """Images (N, C, H, W) with at most so many pixels on their shorter side."""
    scale = min(1, side / min(images.shape[2:]))
    return resize(images, tuple(round(scale * length) for length in images.shape[2:]))


def visible(difference: Tensor) -> Tensor:
    """A difference of images, in grey levels, less what nobody would notice."""
    return F.softshrink(difference, UNSEEN)


def visible_square(difference: Tensor) -> Tensor:
    """The mean square (N,) of what is visible of differences (N, C, H, W) in grey levels."""
    return visible(reduced(difference)).square().mean((1, 2, 3))


def are_live(squares: Tensor) -> Tensor:
    """Which latents are live (K,), from the mean of `visible_square` over each one's pairs."""
    changes = squares.clamp(min=0).sqrt()
    return changes >= max(LIVE, LIVE_SHARE * float(changes.max()))


# A generator's prior, over flat codes, and how far its latents reach.
#
# A model may take each code as a vector (K,), as maps (C, H, W), which are C·H·W latents, or as a
# vector for each layer (layers, K), which are K latents that the layers share. Everything else in
# vpnb sees flat codes (N, width).

Sampler = Distribution | Callable[[int], Any]  # a function takes N, and returns N codes

REACH = 2.0  # the authors draw their codes from U(−2, 2)
BATCH = 32  # codes that a model or a prior is asked for at once
MOST_LATENTS = 2**20
SURVEY = 2**22  # numbers that are drawn to find the prior's ends


def uniform(*shape: int) -> Tensor:
    """Draws from U(−2, 2)."""
    return REACH * (2 * torch.rand(shape) - 1)


class Prior:
    """Draws from `sampler`, or else from U(−2, 2), with the global random numbers.

    With `category`, the sampler's codes end in a category, which is no latent.
    """

    def __init__(
        self, sampler: Sampler | None, latent_dim: int | None, category: bool = False
    ) -> None:
        if not (sampler is None or isinstance(sampler, Distribution) or callable(sampler)):
            raise InputError(
                "prior must be a torch distribution, or a function from N to codes (N, K), such as "
                f"lambda n: torch.randn(n, 512); not {sampler!r}."
            )
        self.sampler, self.category = sampler, category
        if sampler is not None and not is_scalar(sampler):
            with seeded(0):
                self.shape = tuple(self._sample(2).shape[1:])
        elif latent_dim is None:
            raise InputError("latent_dim must be given: it is the K of the codes (N, K).")
        else:
            check_count("latent_dim", latent_dim, most=MOST_LATENTS)
            self.shape = (int(latent_dim),)
        self.width, self.is_layered = math.prod(self.shape), len(self.shape) == 2
        self.latent_dim = self.shape[1] if self.is_layered else self.width - category
        check_count("latent_dim", self.latent_dim, most=MOST_LATENTS)
        if latent_dim not in (None, self.latent_dim):
            raise InputError(
                f"latent_dim is {latent_dim}, but the prior's codes of shape {self.shape} have "
                f"{self.latent_dim:,} latents. Leave latent_dim out."
            )

    def draw(self, count: int) -> Tensor:
        """Flat codes (count, width), on the CPU."""
        if self.sampler is None:
            return uniform(count, self.width)
        codes = self._sample(count)
        if codes.shape[1:] != self.shape:
            raise InputError(f"The prior gave codes {self.shape} and then {(*codes.shape[1:],)}.")
        return codes.flatten(1)

    def flat(self, codes: Tensor, what: str) -> Tensor:
        """Anyone's codes as flat ones. A missing category is 0, and layers may share one vector."""
        flat = codes.flatten(1) if codes.ndim > 1 else codes
        is_whole = codes.shape[1:] == self.shape or codes.ndim in (2, 4)
        if not (is_whole and flat.shape[1] in (self.width, self.latent_dim)):
            wanted = ", ".join(map(str, ["N", *self.shape]))
            raise InputError(f"{what} ({wanted}), not {tuple(codes.shape)}.")
        return self.spread(flat.cpu().float())

    def spread(self, values: Tensor) -> Tensor:
        """A value for each latent (N, K), laid over flat codes (N, width)."""
        if values.shape[1] == self.width:
            return values
        return values.repeat(1, self.shape[0]) if self.is_layered else F.pad(values, (0, 1))

    def latents_of(self, codes: Tensor) -> Tensor:
        """Each latent's value (N, K) in flat codes: in a layered code, its mean over the layers."""
        if self.is_layered:
            return codes.unflatten(1, self.shape).mean(1)
        return codes[:, : self.latent_dim]

    @cached_property
    def survey(self) -> Tensor:
        """The latents (N, K) of many draws, which are always the same."""
        batches = min(128, max(2, SURVEY // (BATCH * self.width)))
        with seeded(0):
            return self.latents_of(torch.cat([self.draw(BATCH) for _ in range(batches)]))

    @cached_property
    def span(self) -> Tensor:
        """Where each latent's sweep begins and ends, (K, 2): at ±2 for N(0, 1) and for U(−2, 2)."""
        return self.ends(REACH)

    @cached_property
    def is_standard(self) -> bool:
        """Whether the latents have the scale of N(0, 1) or U(−2, 2)."""
        return self.span.median(0).values.tolist() == [-REACH, REACH]

    def ends(self, deviations: float) -> Tensor:
        """Round numbers (K, 2), so many deviations from each latent's mean, or where it stops."""
        if self.sampler is None:
            return torch.tensor([-REACH, REACH]).repeat(self.latent_dim, 1)
        deviation, mean = torch.std_mean(self.survey, 0)
        least, most = self.survey.aminmax(dim=0)
        low = torch.maximum(mean - deviations * deviation, least)
        high = torch.minimum(mean + deviations * deviation, most)
        return rounded(torch.stack([low, high], dim=1))

    def _sample(self, count: int) -> Tensor:
        with evaluating(sampler := self.sampler):
            if isinstance(sampler, Distribution):
                drawn = sampler.sample((count, *self.shape) if is_scalar(sampler) else (count,))
            else:
                drawn = called(sampler, "prior", "lambda n: torch.randn(n, 512)", count)
        codes = as_tensor(drawn, "The prior must give codes").to("cpu", torch.float32, copy=True)
        if not 2 <= codes.ndim <= 4 or len(codes) != count:
            raise InputError(f"The prior must give codes ({count}, K), not {tuple(codes.shape)}.")
        if not codes.isfinite().all():
            raise InputError("The prior gave NaN or infinite codes.")
        return codes


def is_scalar(sampler: object) -> bool:
    """Whether it is a distribution over single numbers."""
    return isinstance(sampler, Distribution) and not (sampler.batch_shape or sampler.event_shape)


def rounded(ends: Tensor) -> Tensor:
    """Intervals (N, 2), in steps of 1, 2 or 5 × 10ⁿ that are at most a sixth of their length."""
    sixth = ends.double().diff() / 6
    power = 10 ** sixth.log10().floor()
    step = power * (1 + (sixth >= 2 * power) + 3 * (sixth >= 5 * power))
    return torch.where(sixth > 0, (ends / step).round() * step + 0.0, ends).float()


# The ways in which a code can change: along the latents' axes, given directions, or curved paths.
#
# Along an axis, z₂ is z₁ with one latent taken from a second draw. Along a direction or a path, z₂
# is a step away from z₁. That step is the difference of two uniform draws from the sweep's span,
# as it is along an axis of U(−2, 2).

Walk = Callable[[Tensor, Tensor, Tensor], Any]  # codes (N, K), paths (N,), steps (N,) to codes


class Sampling:
    """Draws pairs of flat codes, with the global random numbers."""

    def __init__(
        self,
        prior: Prior,
        directions: Tensor | None = None,
        walk: Walk | None = None,
        paths: int | None = None,
    ) -> None:
        if directions is not None and walk is not None:
            raise InputError("Give directions or walk, not both.")
        if (walk is None) != (paths is None):
            raise InputError("walk and paths go together: paths is how many paths walk knows.")
        if walk is not None:
            check_count("paths", paths)
            if not callable(walk):
                raise InputError(f"walk must be a function (z, path, step), not {walk!r}.")
        if directions is not None and directions.shape[1] not in (prior.latent_dim, prior.width):
            raise InputError(
                f"directions must have a row for each direction, (D, {prior.latent_dim}), not "
                f"{tuple(directions.shape)}. If yours are columns, transpose them."
            )
        self.prior, self.directions, self.walk = prior, directions, walk
        self.along = "paths" if walk else "axes" if directions is None else "directions"
        self.ways = int(paths or prior.latent_dim) if directions is None else len(directions)

    @cached_property
    def span(self) -> Tensor:
        """The ends (ways, 2) of each sweep: values of a latent, or steps along a direction."""
        if self.along == "axes":
            return self.prior.span
        deviation = torch.ones(self.ways)
        if self.directions is not None and not self.prior.is_standard:
            deviation = self.deviations(self.directions)
        return rounded(deviation[:, None] * torch.tensor([-REACH, REACH]))

    def deviations(self, rows: Tensor) -> Tensor:
        """The prior's deviation along each of these directions, whatever its length, (D,)."""
        units = F.normalize(self.prior.latents_of(self.prior.spread(rows)))
        deviation = (self.prior.survey @ units.T).std(0)
        return deviation.where(deviation > 0, 1)

    def pairs(self, which: Tensor, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
        """A pair of codes for each of the axes, directions or paths in `which` (N,)."""
        codes = self.prior.draw(len(which))
        if self.along == "axes":
            return codes, self.prior.draw(len(codes)).where(self._mask(which), codes)
        steps = torch.sub(*uniform(2, len(codes))) * self.span[which, 1] / REACH
        if self.walk is not None:
            return codes, self._walked(codes, which, steps, device)
        return codes, self.shifted(codes, steps[:, None] * self.rows(which))

    def rows(self, which: Tensor) -> Tensor:
        """The directions of these numbers, or else the axes."""
        if self.directions is not None:
            return self.directions[which]
        return F.one_hot(which, self.ways).float()

    def shifted(self, codes: Tensor, shifts: Tensor) -> Tensor:
        return codes + self.prior.spread(shifts)

    def at(self, codes: Tensor, way: int, value: float) -> Tensor:
        """The codes with one latent set to a value, or moved by it along one direction."""
        which = torch.tensor([way])
        if self.directions is None:
            return codes.masked_fill(self._mask(which), value)
        return self.shifted(codes, value * self.rows(which))

    def _mask(self, which: Tensor) -> Tensor:
        return self.prior.spread(self.rows(which)).bool()

    def _walked(
        self, codes: Tensor, which: Tensor, steps: Tensor, device: torch.device | None
    ) -> Tensor:
        latents, category = codes.tensor_split([self.prior.width - self.prior.category], dim=1)
        z = latents if self.prior.category else latents.unflatten(1, self.prior.shape)
        z = placed(z, self.walk, device).clone()
        with evaluating(self.walk):
            arguments = z, which.to(z.device, copy=True), steps.to(z)
            moved = called(self.walk, "walk", "lambda z, path, step: …", *arguments)
        moved = as_tensor(moved, "walk must return codes")
        if moved.shape != z.shape:
            raise InputError(f"walk must return {tuple(z.shape)}, not {tuple(moved.shape)}.")
        return torch.cat([moved.flatten(1).to(codes), category], dim=1)


def direction_matrix(directions: Any) -> Tensor:
    """Flat rows, from a matrix, what `find_directions` found, .npy files, or a list of rows."""
    directions = _loaded(getattr(directions, "directions", directions))
    if isinstance(directions, list | tuple):
        rows = [row.tolist() if hasattr(row, "tolist") else row for row in map(_loaded, directions)]
        directions = np.array(rows) if len({np.shape(row) for row in rows}) == 1 else directions
    matrix = as_tensor(directions, "directions must be rows of one length").cpu().float()
    if matrix.ndim < 2 or not matrix.numel() or not matrix.isfinite().all():
        raise InputError(f"directions must be finite numbers (D, K), not {tuple(matrix.shape)}.")
    return matrix.flatten(1)


def _loaded(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        return value
    try:
        with open(os.path.expanduser(value), "rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError) as error:
        raise InputError(f"directions names {value}, which is no .npy file: {error}") from error


OVERSHOOT = 0.05  # the root mean square, as a share of the range, that may be clipped away
MIDDLE = 0.4  # the share of the prior's breadth in which typical codes lie
NOISE = 0.5  # grey levels, as a root mean square, by which two images of one code may differ
WRAP = (
    "vpnb needs a callable from codes (N, K) or (N, K, 1, 1) to images (N, C, H, W). Wrap yours, "
    "as in lambda z: G(z, None), lambda z: G([z])[0] or lambda z: vae.decode(z)."
)


class Generator:
    """The arguments are `vp_score`'s. Codes and images go in and come out on the CPU.

    The prior is `prior`, or else the model's own `sample_codes`, or else U(−2, 2).
    """

    def __init__(
        self,
        model: Any,
        latent_dim: int | None = None,
        *,
        prior: Sampler | None = None,
        value_range: tuple[float, float] = (0, 1),
        device: str | torch.device | None = "auto",
        seed: int = 0,
        directions: Any = None,
        walk: Walk | None = None,
        paths: int | None = None,
    ) -> None:
        check_seed(seed)
        self.model, self.seed = owner(model := opened(model, device)), seed
        self.low, self.high = bounds(value_range)
        self.device = None if device in (None, "auto") else pick_device(device or "auto")
        self.function, remedy = method(model, "generate", "generator"), WRAP
        directions = None if directions is None else direction_matrix(directions)

        self.has_own_prior = prior is None and hasattr(self.model, "sample_codes")
        sampler = self.model.sample_codes if self.has_own_prior else prior
        if latent_dim is None and (sampler is None or is_scalar(sampler)):
            latent_dim = getattr(self.model, "latent_dim", None)
            if latent_dim is None and directions is not None:
                latent_dim = directions.shape[1]
                remedy += " K was taken from the directions (D, K); transpose any that are columns."
        category = self.has_own_prior and bool(getattr(self.model, "discrete_columns", None))
        self.sampling = Sampling(Prior(sampler, latent_dim, category), directions, walk, paths)
        spatial = len(self.prior.shape) == 1
        self.call = Caller(self.function, "generator", remedy, self.device, spatial)

    @property
    def prior(self) -> Prior:
        return self.sampling.prior

    @property
    def caption(self) -> str:
        return str(getattr(self.model, "caption", "a generator"))

    @property
    def encodes(self) -> bool:
        return getattr(self.model, "encodes", hasattr(self.model, "encode"))

    def record(self) -> dict[str, Any]:
        """What a score was measured on."""
        given = "the model's" if self.has_own_prior else "the user's"
        return {
            "source": self.caption,
            "prior": "U(-2, 2)" if self.prior.sampler is None else given,
            "along": self.sampling.along,
            "value_range": [self.low, self.high],
        }

    def take_authors_prior(self) -> None:
        """Draw from U(−2, 2) in place of a model's own prior of that scale, such as N(0, 1)."""
        if self.has_own_prior and len(self.prior.shape) == 1 and self.prior.is_standard:
            self.sampling.prior = Prior(None, self.prior.latent_dim)

    def codes(self, count: int, *keys: int) -> Tensor:
        """Draws from the prior, which the seed and the keys decide."""
        with seeded(self.seed, *keys):
            return self.prior.draw(count)

    def pairs(self, which: Tensor, *keys: int) -> tuple[Tensor, Tensor]:
        """A pair of codes for each of these latents, directions or paths."""
        with seeded(self.seed, *keys):
            return self.sampling.pairs(which, self.device)

    def typical(self, count: int) -> Tensor:
        """The first draws, pulled towards the prior's middle, where a generator is at its best."""
        codes, span = self.codes(count), self.prior.span
        is_latent = self.prior.spread(torch.ones(1, len(span))).bool()
        middle = self.prior.spread(span.mean(1)[None])
        return middle.lerp(codes, MIDDLE).where(is_latent, codes)

    def live(self, ways: Iterable[int] | None = None) -> list[int]:
        """Those of these latents, directions or paths that change the image visibly."""
        chosen, squares = torch.tensor([*(range(self.sampling.ways) if ways is None else ways)]), []
        with progress.bar("Live latents", len(chosen), "latent", delay=3, leave=False) as bar:
            first = self.images(self.codes(BATCH, 8))  # with that key, every pair begins there
            for way in chosen:
                second = self.images(self.pairs(way.repeat(BATCH), 8)[1])
                squares.append(visible_square(255 * (first - second)).mean())
                bar.update()
        noise = visible_square(self._own_noise).mean()
        return chosen[are_live(torch.stack(squares) - noise)].tolist()

    def encode(self, images: Tensor, encoder: Any = None) -> Tensor:
        """The codes of images in [0, 1]. The model's own `encode` gets them in its value range."""
        if encoder is None:
            if not self.encodes:
                raise InputError("To start from images, pass encoder=, or a model with `encode`.")
            encoder, images = self.model, self.low + (self.high - self.low) * images
        call = Caller(method(encoder, "encode", "encoder"), "encoder", WRAP_ENCODER, self.device)
        with evaluating(call.function):
            codes = as_tensor(call(images), "The encoder must return codes")
        if codes.shape[:1] != images.shape[:1]:
            raise InputError(f"The encoder gave codes {(*codes.shape,)} for {len(images)} images.")
        return self.prior.flat(codes, "The encoder must return codes")

    def images(self, codes: Tensor, *keys: int) -> Tensor:
        """The images of one batch. The same keys give the generator the same noise."""
        return scaled(self._output(codes, *keys), len(codes), self.low, self.high)

    def __call__(self, codes: Tensor) -> Tensor:
        return torch.cat([self.images(batch) for batch in codes.split(BATCH)])

    @cached_property
    def own_noise(self) -> float:
        """The grey levels by which one code's images differ although all seeds are the same."""
        noise = float(self._own_noise.square().mean().sqrt())
        return round(noise, 2) if noise > NOISE else 0.0

    @cached_property
    def is_rounded(self) -> bool:
        """Whether its images have only about eight bits: as bytes, whole levels or half floats."""
        output = self._output(self.codes(BATCH))
        levels = 255 * scaled(output, BATCH, self.low, self.high)
        return output.element_size() <= 2 or bool((levels - levels.round()).abs().max() < 1e-3)

    @cached_property
    def _own_noise(self) -> Tensor:
        codes = self.codes(BATCH)
        return 255 * (self.images(codes) - self.images(codes))

    def _output(self, codes: Tensor, *keys: int) -> Tensor:
        with evaluating(self.function), seeded(self.seed, *keys):
            output = self.call(codes.unflatten(1, self.prior.shape))
        return as_tensor(output, "The generator must return images")


def describe_noise(noise: float) -> str:
    return (
        f"The generator gives two images for one code, {noise:.1f} grey levels apart: it has a "
        "random source of its own, which vpnb cannot seed. Freeze that noise, or draw it from the "
        "global generator of torch, NumPy or Python."
    )


def bounds(value_range: Any) -> tuple[float, float]:
    try:
        low, high = map(float, value_range)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"value_range must be (low, high), such as (-1, 1), not {value_range!r}.")
    return low, high


def eight_bits(images: Tensor) -> Tensor:
    """Rounded as in the authors' files, so that fainter changes do not count."""
    return (255 * images).round_().to(torch.uint8)


def scaled(output: Tensor, count: int, low: float, high: float) -> Tensor:
    """What a generator returned, as images in [0, 1] on the CPU."""
    images = output.cpu().float()
    shape = tuple(images.shape)
    if images.ndim != 4 or shape[0] != count or shape[1] > 4 or not images.numel():
        remedy = ""
        if images.ndim == 3:
            remedy = " Give grey images a channel: images[:, None]."
        elif images.ndim == 4 and shape[3] <= 4:
            remedy = " Put the channels first: images.permute(0, 3, 1, 2)."
        raise InputError(
            f"The generator must return images ({count}, C, H, W), grey or colour, not {shape}."
            + remedy
        )
    least, most = map(float, images.aminmax())
    if not np.isfinite([least, most]).all():
        raise InputError("The generator's images are not finite: they hold NaN or infinite values.")
    shares = (images - low).div_(high - low)
    clipped = shares if low <= least and most <= high else shares.clamp(0, 1)
    too_wide = clipped is not shares and (shares - clipped).square().mean() > OVERSHOOT**2
    too_narrow = high - low >= 100 and -1.5 <= least < most <= 1.5  # fractions, taken for levels
    if too_wide or too_narrow:
        raise InputError(
            f"The generator's images run from {least:.3g} to {most:.3g}, which does not fit "
            f"value_range=({low:g}, {high:g}). Pass their own range, such as (0, 1), (-1, 1) or "
            "(0, 255); if they are logits, apply the sigmoid."
        )
    if least < 1.5 * low - high / 2 or most > 1.5 * high - low / 2:
        warnings.warn(
            f"Some of the generator's pixels lie far outside value_range=({low:g}, {high:g}), and "
            "are clipped. If that is not its range, the score is wrong.",
            stacklevel=1,
        )
    return clipped
