"""A failure is told by its true cause."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import bs4.dammit
import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from senolab import InputError, cad, cellularity, workflows
from senolab.cases.results.folder import SlideEntry
from senolab.features.weights import read_weights
from senolab.runs import slide_outputs
from senolab.store.files import read_text, write_text


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("number", "cause"),
    [(errno.EACCES, "permission"), (errno.EROFS, "read-only"), (errno.ENOSPC, "full")],
)
def test_only_a_full_disk_is_told_to_free_space(tmp_path, monkeypatch, number, cause):
    failure = raising(OSError(number, os.strerror(number)))
    monkeypatch.setattr(Path, "write_bytes", failure)
    monkeypatch.setattr(slide_outputs, "is_finished", failure)
    for write in (
        lambda: write_text(tmp_path / "a", "text"),
        lambda: slide_outputs.fill_folder(
            tmp_path, SlideEntry(".", ""), None, None, None, False, None
        ),
    ):
        with pytest.raises(InputError, match=cause) as refusal:
            write()
        assert ("Free some space" in str(refusal.value)) == (number == errno.ENOSPC)


def test_a_lack_of_memory_is_not_an_empty_table(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("patient\n1\n")
    monkeypatch.setattr(bs4.dammit.UnicodeDammit, "_to_unicode", raising(MemoryError()))
    with pytest.raises(InputError, match="not enough memory"):
        read_text(tmp_path / "t.csv", 1)


def test_a_lack_of_memory_ends_a_command_with_one_line(senolab, monkeypatch):
    monkeypatch.setattr(cad, "read_scored", raising(MemoryError()))
    run = senolab("cad", "froc", "t.csv")
    assert (run.status, "not enough memory" in run.err) == (2, True)


@pytest.mark.parametrize("command", ["demo", "patches cv t.csv", "cad froc t.csv"])
def test_a_command_refuses_a_seed_out_of_range(senolab, command):
    run = senolab(*command.split(), "--seed", 2**32)
    assert (run.status, "4294967295" in run.err) == (2, True)


@pytest.mark.parametrize("seed", [-1, 2**32, 0.5])
def test_a_function_refuses_a_seed_out_of_range(tmp_path, seed):
    calls = [(cad.generate_candidates, ()), (workflows.run_demo, (tmp_path,))]
    calls += [(workflows.compare_patches, (None, tmp_path))]
    calls += [(getattr(cellularity, n), (None,)) for n in ("train", "cross_validate", "calibrate")]
    calls += [(cellularity.evaluate, ([1], [1])), (cad.froc, (None,)), (cad.train, (None,))]
    for function, arguments in calls:
        with pytest.raises(InputError, match="from 0 to 4294967295"):
            function(*arguments, seed=seed)


def test_weights_are_fetched_from_one_commit(tmp_path, monkeypatch):
    commit = "767268603ca0cb0bfe326fa87277f19c419566ef"
    safetensors.numpy.save_file({"a": np.ones(1)}, tmp_path / commit)
    monkeypatch.delenv("SENOLAB_WEIGHTS", raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda *_, revision: tmp_path / revision
    )
    assert list(read_weights("timm/resnet50.a1_in1k", None)[0]) == ["a"]


def test_the_hubs_telemetry_is_off_though_it_was_imported_first():
    code = "from huggingface_hub import constants as c; import senolab; "
    code += "assert c.HF_HUB_DISABLE_TELEMETRY"
    switches = ("HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK")
    environment = os.environ | dict.fromkeys(switches, "0")
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
