"""Voxel files, meshes and plain images, and the scan of a level."""

import importlib.util
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from tests import brute_force
from tests.conftest import ScriptedLink, make_env, uavel
from tests.servers import serving
from tests.test_geometry import BOUNDS, cast
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.engine.setup import open_world
from uavel.errors import InputError
from uavel.hal.backend import Scene
from uavel.render.floorplan import OPEN, PARTIAL, SOLID, floorplan
from uavel.render.stage import wall_boxes
from uavel.world import shapes
from uavel.world.geometry import Geometry
from uavel.world.grid import Grid
from uavel.world.maps.binvox import read_binvox
from uavel.world.maps.mesh import read_triangles, voxelised

seeds = st.integers(0, 2**32)
needs_trimesh = pytest.mark.skipif(not importlib.util.find_spec("trimesh"), reason="needs the meshes extra")
LOPSIDED = """
bounds: {min: [-9, -6, 0], max: [12, 8, 5]}
obstacles:
  - {shape: box, min: [4, 2, 0], max: [7, 6, 2]}
  - {shape: cylinder, center: [-5, -3.3], radius: 0.04}
  - {shape: sphere, center: [8, -3, 3.5], radius: 1}
mission: {distance: [8, 20]}
"""


def room_at(path, points, *overrides):
    world = open_world(load_config("config", [f"environment={path}", *overrides]))
    geometry = Geometry(world.bounds, 1, len(world.fixed_shapes), world.grid)
    geometry.fill(0, world.fixed_shapes)
    return world, geometry.clearance(0, np.array(points, float), 3.0)


def binvox(header, flat):
    return f"#binvox 1\n{header}\ndata\n".encode() + bytes(part for value in flat for part in (int(value), 1, 0, 0))


@given(seeds)
def test_distances_and_rays_among_voxels_agree_with_their_boxes(seed):
    random = np.random.default_rng(seed)
    solid, corner = random.random((9, 14, 20)) < random.choice([0.002, 0.03]), random.uniform((-5, -4, -1), (0, 0, 1))
    turn, shift = Rotation.from_euler("z", yaw := random.uniform(-3, 3)).as_matrix(), random.uniform(-1, 1, 3)
    grid = Grid.from_voxels(solid, corner, 0.4).placed(tuple(shift), yaw)
    boxes = np.array([(shapes.BOX, *(corner + 0.4 * (at[::-1] + 0.5)), 0.2, 0.2, 0.2) for at in np.argwhere(solid)])
    geometry, as_boxes = (
        Geometry(50 * BOUNDS - (0, 0, 99), 1, 0, grid),
        Geometry(50 * BOUNDS - (0, 0, 99), 1, len(boxes)),
    )
    as_boxes.fill(0, boxes.reshape(-1, 7))
    points = random.uniform(*BOUNDS, (60, 3))
    expected = np.minimum(brute_force.shape_distances(boxes, (points - shift) @ turn), 2.5)
    np.testing.assert_allclose(geometry.clearance(0, points, 2.5), expected, atol=1e-9)
    rays, origin = Rotation.random(200, rng=random).as_matrix()[:, 0], points[expected.argmax()]
    ranges = cast(geometry, origin, np.eye(3), rays, 20.0), cast(as_boxes, (origin - shift) @ turn, turn.T, rays, 20.0)
    assert (abs(ranges[0] - ranges[1]) > 1e-3).sum() <= 1  # a ray may graze an edge
    drawn = wall_boxes(grid, 50 * BOUNDS - (0, 0, 99))
    assert 8 * drawn[:, shapes.HALF].prod(axis=1).sum() == pytest.approx(solid.sum() * 0.4**3)


@given(seeds, st.tuples(*[st.integers(2, 6)] * 3))
def test_both_kinds_of_binvox_put_each_voxel_where_their_writers_meant(tmp_path_factory, seed, counts):
    (nx, ny, nz), path = counts, tmp_path_factory.getbasetemp() / "v.binvox"
    x, y, z = np.random.default_rng(seed).integers(counts)

    def centre(header, index):
        path.write_bytes(binvox(f"dim {nx} {nz} {ny}\n{header}", np.arange(nx * ny * nz) == index))
        voxels = read_binvox(path, None)
        return voxels.corner + voxels.size * (np.argwhere(voxels.solid)[0] + 0.5)

    standard = centre(f"translate 1 2 3\nscale {2 * max(counts)}", (x * nz + z) * ny + y)
    np.testing.assert_allclose(standard, (1 + 2 * x + 1, 2 + 2 * y + 1, 3 + 2 * z + 1))
    airsims = centre(f"translate {-nx} {-ny} {-nz}\nscale {1 / (2 * nx):g}", x + nx * (z + nz * y))
    np.testing.assert_allclose(airsims, (2 * (x - nx // 2), -2 * (y - ny // 2), 2 * (z - nz // 2)))


def test_a_voxel_world_is_bounded_by_its_floor_and_its_roof(write):
    solid = np.zeros((12, 10, 8), bool)  # x, z, y
    solid[:, [3, 8]] = solid[2, 4:8, 1] = solid[9, 4, 5] = True
    world, _ = room_at(write("v.binvox", binvox("dim 12 10 8\nscale 12", solid.ravel())), [(0, 0, 0)])
    assert world.bounds.tolist() == [[0, 0, 4], [12, 8, 8]]
    plan = np.asarray(floorplan(Scene(world.bounds, np.zeros((0, 7)), world.grid), 12, 8))[::-1]
    assert (plan[1, 2], plan[5, 9], plan[4, 4]) == (SOLID, PARTIAL, OPEN)


@given(seeds)
def test_no_ray_passes_through_a_voxelised_surface(seed):
    random = np.random.default_rng(seed)
    corners = Rotation.random(rng=random).apply([[3, 3, 3], [3, -3, -3], [-3, 3, -3], [-3, -3, 3]])
    solid, corner, size = voxelised(corners[[[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]], 0.2)
    geometry = Geometry(np.array([[-9.0] * 3, [9.0] * 3]), 1, 0, Grid.from_voxels(solid.T, corner, size))
    rays = Rotation.random(300, rng=random).as_matrix()[:, 0]
    exact = np.sqrt(3) / (rays @ -corners.T / np.sqrt(27)).max(axis=1)
    assert (abs(cast(geometry, np.zeros(3), np.eye(3), rays, 9.0) - exact) < 3 * np.sqrt(3) * size).all()


@needs_trimesh
@pytest.mark.parametrize(
    ("name", "scale", "overrides"),
    [
        ("m.obj", 1, []),
        ("m.STL", 1000, ["map.units=mm"]),
        ("m.ply", 1, ["map.up=y"]),
        ("m.glb", 1, []),
        ("m.gltf", 1, []),
    ],
)
def test_a_mesh_stands_as_it_was_modelled(write, name, scale, overrides):
    import trimesh

    parts = [((12, 8, 0.1), (6, 4, -0.05)), ((1, 1, 3), (2, 6, 1.5)), ((2, 1, 1), (9, 2, 0.5))]
    mesh = trimesh.util.concatenate([trimesh.creation.box(size).apply_translation(at) for size, at in parts])
    if "gl" in name or "map.up=y" in overrides:
        mesh.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))
    content = mesh.apply_scale(scale).export(file_type=name[2:].lower())
    for file, data in content.items() if isinstance(content, dict) else [(name, content)]:
        path = write(file.replace("model", "m"), data)
    world, room = room_at(path.with_name(name), [(3.5, 6, 2), (9, 2, 2), (2, 2, 2.5)], *overrides)
    np.testing.assert_allclose(room, [1, 1, 2.5], atol=0.11)
    np.testing.assert_allclose(world.bounds, [[0, 0, 0], [12, 8, 3]], atol=0.11)
    _, env = make_env(f"environment={path.with_name(name)}", "sensors.read=depth", *overrides)
    assert env.readings.ranges.min() > 0.35 and env.readings.sensors["depth"].max() < 15


@needs_trimesh
def test_every_copy_of_a_part_is_placed_and_counts_toward_the_limit(write, monkeypatch):
    import trimesh

    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(), geom_name="box")
    scene.graph.update(
        "copy", geometry="box", matrix=trimesh.transformations.rotation_matrix(np.pi / 2, (0, 0, 1), (9, 0, 0))
    )
    path = write("m.glb", scene.export(file_type="glb"))
    np.testing.assert_allclose(
        sorted(read_triangles(path).reshape(2, -1, 3).mean(axis=1).round(6).tolist()), [[0, 0, 0], [9, -9, 0]]
    )
    monkeypatch.setattr("uavel.world.maps.mesh.MAX_TRIANGLES", 23)
    with pytest.raises(InputError, match="24 triangles"):
        room_at(path, [])


@needs_trimesh
@pytest.mark.parametrize("name", ["m.gltf", "m.glb"])
def test_a_small_gltf_cannot_ask_for_gigabytes(write, name):
    header = b'{"accessors": [{"count": 900000000, "type": "VEC3", "componentType": 5126}]}'
    chunk = b"glTF" + bytes(8) + len(header).to_bytes(4, "little") + b"JSON" + header + b"more"
    with pytest.raises(InputError, match="values that it does not hold"):
        room_at(write(name, header if name == "m.gltf" else chunk), [])


def plan_image(mode="L"):
    image, buffer = Image.new("L", (100, 60), 255), io.BytesIO()
    image.paste(0, (70, 0, 80, 20))
    image.convert(mode).save(buffer, "PNG")
    return buffer.getvalue()


@pytest.mark.parametrize("mode", ["L", "1", "P", "RGBA"])
def test_a_plain_image_lies_with_its_lower_left_at_the_origin(write, mode):
    _, room = room_at(write("plan.png", plan_image(mode)), [(6, 5, 1), (7.5, 2.5, 1)], "map.resolution=0.1")
    np.testing.assert_allclose(room, [1, 1.5])


def test_a_world_file_places_a_map_and_adds_to_it(write):
    write("maps/plan.png", plan_image())
    text = "map: {file: maps/plan.png, resolution: 0.1, position: [20, 0, 0], yaw_deg: 90}\n"
    path = write("w.yaml", text + "obstacles: [{shape: cylinder, center: [17, 3], radius: 0.5}]")
    world, room = room_at(path, [(15.5, 6.5, 1), (17, 2, 1)])
    np.testing.assert_allclose(room, [0.5, 0.5])
    np.testing.assert_allclose(world.bounds, [[13.9, -0.1, 0], [20.1, 10.1, 3]], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.png", plan_image(), r"needs a scale\. Set map\.resolution"),
        ("a.binvox", b"hello", "no binvox header"),
        ("a.binvox", binvox("dim 4 4\nscale 4", []), "three sizes"),
        ("a.binvox", binvox("dim 4 4 4\nscale 4", [0] * 9), "hold 9 voxels, and its header says 64"),
        ("a.binvox", binvox("dim 9999 9999 9999\nscale 4", []), "over 64,000,000 voxels"),
        ("a.binvox", binvox("dim 2 2 2\nscale 4", [1] * 8), "every voxel is solid"),
        ("a.binvox", binvox("dim 2 2 2\nscale 1", [0] * 8), r"would be 1 m long\. Set map\.units"),
        pytest.param("a.obj", b"v 0 0 0\nv 9e3 0 0\nv 0 1 0\nf 1 2 3", r"Set map\.units", marks=needs_trimesh),
        ("a.binvox", binvox("dim 2 2 2\ntranslate 1e9 0 0\nscale 4", [0] * 8), "over 10,000 km"),
        pytest.param("a.obj", b"v -1e308 0 0\nv 1e308 0 0\nv 0 1 0\nf 1 2 3", "not finite", marks=needs_trimesh),
        pytest.param("a.stl", b"\0" * 99, "cannot be used as a map", marks=needs_trimesh),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_map_that_cannot_be_used_says_why(write, name, content, message):
    with pytest.raises(InputError, match=rf"{name}: .*{message}"):
        room_at(write(name, content), [])


@pytest.mark.parametrize(("output", "resolution"), [("runs/twin.yaml", 0.25), ("environments/twin.yaml", 0.3)])
def test_a_scan_lies_where_the_level_does_and_flies_there(write, tmp_path, output, resolution):
    """The server writes into `runs` itself, as AirSim does anywhere. For any other folder it sends the voxels."""
    level = f"environment={write('level.yaml', LOPSIDED)}"
    with serving(level, "serve.walls=false") as server:
        words = ["scan", level, f"backend.port={server.port}", "--output", output, "--resolution", resolution]
        uavel(*words)
        assert "there already" in uavel(*words, status=2).stderr
        config = load_config("airsim", [f"environment={output}", f"backend.port={server.port}", "mission.route=true"])
        episodes, (flight,) = modes.fly_test(config, "policy", 3, ScriptedLink(), recorded=1)
    points = np.random.default_rng(0).uniform((-9, -6, 0), (12, 8, 5), (3000, 3))
    (twin, seen), (_, true) = room_at(tmp_path / output, points), room_at(tmp_path / "level.yaml", points)
    assert (true - seen).min() > -0.4 * resolution and (true - seen).max() < np.sqrt(3) * resolution
    assert twin.file.mission.distance == (8, 20) and flight.scene.grid and flight.scene.sensed is None
    assert [episode.outcome for episode in episodes] == ["success"] * 3
