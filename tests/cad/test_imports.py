import subprocess
import sys


def test_scoring_by_froc_loads_nothing_about_images_or_learning():
    code = "import sys, senolab.cli.cad as c; c.cad.froc, c.cad.read_scored; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"PIL", "skimage", "onnxruntime", "openslide", "matplotlib", "sklearn"} & {*loaded}
