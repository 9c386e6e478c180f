"""A ray-caster for the 3D Shapes scene: one object in a roofless room.

The camera circles the object, while the room and its spot light stay put. A surface of colour c
shows min(1, c·diffuse + gloss), where

    diffuse = ambient + headlight·⟨n, −view⟩ + spot·⟨n, l⟩,

and a point in the object's shadow gets no spot light and no gloss. Lengths are in units of the
cube's side at scale 1, with z up. Vectors lie along the first axis of an array.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

FLOOR, WALL, OBJECT, SKY = range(4)
CUBE, CYLINDER, SPHERE, CAPSULE = range(4)
FAR = np.float32(1e6)  # the distance of a miss


@dataclass(frozen=True)
class Scene:
    """The constants of the scene, fitted to official frames as docs/contributing.md describes."""

    focal: float = 1.849  # in half-widths of the image
    camera_distance: float = 3.067
    camera_height: float = 1.041
    back_wall: float = 4.148
    side_wall: float = 4.481
    wall_height: float = 2.769
    cube_half_side: float = 0.5
    cube_half_height: float = 0.484
    cylinder_radius: float = 0.522
    cylinder_half_height: float = 0.52
    sphere_radius: float = 0.593
    capsule_radius: float = 0.47
    capsule_half_height: float = 0.918
    light_x: float = -2.002
    light_y: float = 0.451
    light_z: float = 10.559
    aim_x: float = -1.811
    aim_y: float = 0.499
    spot: float = 0.933
    spot_exponent: float = 12.616
    ambient: float = 0.355
    headlight: float = 0.589
    gloss: float = 0.147
    gloss_onset: float = 0.033


class Shading(NamedTuple):
    """What each ray sees, before any colour is chosen."""

    surface: NDArray[np.integer]  # FLOOR, WALL, OBJECT or SKY
    diffuse: Array
    gloss: Array


def shade(scene: Scene, shape: int, scale: float, degrees: float, size: int) -> Shading:
    """Cast size² rays, row by row, at one object from one camera angle."""
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    view, right, up = vector(-sin, cos, 0), vector(cos, sin, 0), vector(0, 0, 1)
    ticks = (np.arange(size, dtype=np.float32) + 0.5) * 2 / size - 1
    rays = unit(scene.focal * view + np.tile(ticks, size) * right - np.repeat(ticks, size) * up)
    eye = scene.camera_height * up - scene.camera_distance * view
    solid = Solid.of(scene, shape, scale)

    distances = np.stack(
        [
            ahead(-eye[2], rays[2]),
            ahead(scene.back_wall - eye[1], rays[1]),
            ahead(np.sign(rays[0]) * scene.side_wall - eye[0], rays[0]),
            solid.distance(eye, rays),
        ]
    )
    distance = distances.min(0)
    floor, back, side, on_solid = distances == distance
    points = eye + distance * rays
    normals = np.stack([-np.sign(rays[0]) * side, -np.float32(1) * back, np.float32(1) * floor])
    normals[:, on_solid] = solid.normal(points[:, on_solid])
    surface = np.select(
        [on_solid, floor, points[2] < scene.wall_height], [OBJECT, FLOOR, WALL], SKY
    )

    lamp = vector(scene.light_x, scene.light_y, scene.light_z)
    to_lamp = unit(lamp - points)
    beam = unit(lamp - vector(scene.aim_x, scene.aim_y, 0))
    facing = dot(normals, to_lamp)
    spot = dot(to_lamp, beam) ** scene.spot_exponent * (facing > 0)
    spot *= on_solid | (solid.distance(lamp, -to_lamp) == FAR)
    light = scene.ambient + scene.headlight * dot(normals, -view) + scene.spot * spot * facing
    gloss = scene.gloss * spot * np.minimum(facing / scene.gloss_onset, 1)
    return Shading(surface, light, gloss * on_solid)


class Solid(NamedTuple):
    """An upright convex object that stands at the origin."""

    shape: int
    radius: float
    half_height: float

    @classmethod
    def of(cls, scene: Scene, shape: int, scale: float) -> "Solid":
        radius, half_height = [
            (scene.cube_half_side, scene.cube_half_height),
            (scene.cylinder_radius, scene.cylinder_half_height),
            (scene.sphere_radius, scene.sphere_radius),
            (scene.capsule_radius, scene.capsule_half_height),
        ][shape]
        return cls(shape, float(scale * radius), float(scale * half_height))

    def distance(self, origin: Array, rays: Array) -> Array:
        """How far each ray from one origin goes before it enters; FAR where it misses."""
        origin = origin - vector(0, 0, self.half_height)

        def within(axes: slice, radius: float, lift: float = 0) -> tuple[Array, Array]:
            # On one axis this is a slab, on two an endless cylinder and on three a ball.
            o, r = (origin - vector(0, 0, lift))[axes], rays[axes]
            a, b = (r * r).sum(0) + 1e-12, (o * r).sum(0)
            gap = b * b - a * ((o * o).sum(0) - radius**2)
            root = np.sqrt(np.abs(gap))
            return np.where(gap > 0, (-b - root) / a, FAR), (-b + root) / a

        def entry(*spans: tuple[Array, Array]) -> Array:
            enter, leave = np.max([s[0] for s in spans], 0), np.min([s[1] for s in spans], 0)
            return np.where((enter > 0) & (enter < leave), enter, FAR)

        x, y, z, xy, xyz = np.s_[:1], np.s_[1:2], np.s_[2:], np.s_[:2], np.s_[:]
        radius, half = self.radius, self.half_height
        if self.shape == CUBE:
            return entry(within(x, radius), within(y, radius), within(z, half))
        if self.shape == CYLINDER:
            return entry(within(xy, radius), within(z, half))
        half -= radius  # a sphere is a capsule with no waist
        ends = [entry(within(xyz, radius, lift)) for lift in (-half, half)]
        return np.min([*ends, entry(within(xy, radius), within(z, half))], 0)

    def normal(self, points: Array) -> Array:
        """The outward normal at points of the surface."""
        points = points - vector(0, 0, self.half_height)
        if self.shape in (SPHERE, CAPSULE):
            waist = self.half_height - self.radius
            points[2] -= points[2].clip(-waist, waist)
            return unit(points)
        points /= vector(self.radius, self.radius, self.half_height)
        reach = np.abs(points)
        if self.shape == CYLINDER:
            reach[:2] = np.hypot(points[0], points[1])
        return unit(points * (reach == reach.max(0)))


def vector(x: float, y: float, z: float) -> Array:
    return np.array([[x], [y], [z]], dtype=np.float32)


def unit(vectors: Array) -> Array:
    return vectors / np.sqrt((vectors * vectors).sum(0))


def dot(a: Array, b: Array) -> Array:
    """The cosine between unit vectors, or zero where they face apart."""
    return (a * b).sum(0).clip(0)


def ahead(gap: Array, speed: Array) -> Array:
    """The distance at which rays cross a plane; FAR where they leave it behind."""
    return np.divide(gap, speed, out=np.full_like(speed, FAR), where=gap * speed > 0)
