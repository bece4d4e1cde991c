import subprocess
import sys

from senolab import cad

PUBLIC = """BalancedSVM CandidateRanker Candidates Clearance CrossValidation Froc GeneticLinear
Model RealAdaBoost Triage cross_validate find_leaks froc generate_candidates load_model
read_candidates read_scored train triage"""


def test_the_public_names_are_these_and_documented():
    assert sorted(cad.__all__) == PUBLIC.split()
    assert all(getattr(cad, name).__doc__ for name in cad.__all__)


def test_scoring_by_froc_loads_nothing_about_images_or_learning():
    code = "import sys, senolab.cli.cad as c; c.cad.froc, c.cad.read_scored; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"PIL", "skimage", "onnxruntime", "openslide", "matplotlib", "sklearn"} & {*loaded}
