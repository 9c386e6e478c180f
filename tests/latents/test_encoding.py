import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vpnb
from vpnb.cli import main


def test_each_file_has_its_own_code_whatever_is_skipped(tint, photos):
    folder = photos(name="photos/only")
    (folder / "004.png").write_bytes(b"broken")
    (folder / "007.png").rename(folder / "笑顔 ,.png")
    frame = vpnb.encode(tint, "photos", names={2: "blue", 1: "blue"})
    assert [*frame] == ["latent 0", "blue (1)", "blue"]
    reds = {f"only/{i:03}.png": i for i in range(20) if i not in (4, 7)} | {"only/笑顔 ,.png": 7}
    assert (255 * (frame["latent 0"] + 2) / 4).round().to_dict() == reds
    zipped = vpnb.encode(tint, shutil.make_archive("photos", "zip", "photos"))
    assert (zipped.index == frame.index).all()


def test_grey_rows_of_an_array_are_placed_along_directions(tint):
    np.save("grey.npy", np.full((3, 20, 30), 0.8))
    frame = vpnb.encode(tint, "grey.npy", directions=[[2, 0, 0], [0, 1, 1]])
    assert ([*frame], [*frame.index]) == (["direction 0", "direction 1"], [0, 1, 2])
    np.testing.assert_allclose(frame, [[0.6, 1.2]] * 3, atol=1e-4)


def test_frames_of_celeba_get_the_runs_crop_in_any_folder(tint, celeba):
    shutil.copytree(celeba(tables=None) / "celeba/img_align_celeba", "friends")
    tint.layout = "CelebA"
    np.testing.assert_allclose(vpnb.encode(tint, "friends")["latent 1"], 400 / 255 - 2, atol=1e-5)


def test_the_command_writes_what_the_run_encodes_and_no_formula(tiny, photos, capsys):
    run = vpnb.train(tiny(dataset=photos(), model="cascade_vp"))
    Image.new("L", (40, 30), 90).save(photos(2, "new") / "=1+1.png")
    main(["encode", "run", "new", "--out", "out/codes.csv"])
    frame = pd.read_csv("out/codes.csv", index_col="file")
    assert ([*frame.index], [*frame][-1]) == (["000.png", "001.png", "'=1+1.png"], "category")
    np.testing.assert_allclose(frame[:2], run.encode(run.load_data().images([0, 1])), atol=1e-5)
    capsys.readouterr()
    main(["encode", "run"])
    assert len(pd.read_csv(io.StringIO(capsys.readouterr().out))) == 20


def test_a_model_without_an_encoder_is_refused_before_any_picture_is_read(square):
    with pytest.raises(vpnb.InputError, match="pass encoder="):
        vpnb.encode(square, "nowhere")


@pytest.mark.slow
def test_memory_stays_flat_at_200_000_pictures(root):
    script = "import resource, sys, vpnb; n = len(vpnb.encode(*sys.argv[1:]));"
    script += "print(n, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)"
    Image.new("RGB", (32, 32), "red").save(buffer := io.BytesIO(), "png")
    Path("many").mkdir()
    peaks = []
    for start, count in ((0, 5000), (5000, 200_000)):
        for number in range(start, count):
            Path(f"many/{number}.png").write_bytes(buffer.getvalue())
        command = [sys.executable, "-c", script, root / "examples/3dshapes-cascade_vp", "many"]
        rows, peak = map(int, subprocess.check_output(command).split())
        assert rows == count
        peaks.append(peak)
    print(peaks)
    assert peaks[1] - peaks[0] < 100  # MiB, for the names; the pixels would take 570
