"""`patches predict`, from files to table with start-up and a cold cache, against the baseline.

python benchmarks/patch_speed.py M2C_FOLDER [--counts 300 3000]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from plain_baseline import baseline, real_fields, timed

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("m2c")
    parser.add_argument("--counts", type=int, nargs="+", default=[300, 3000])
    arguments = parser.parse_args()
    plain_s, _ = baseline(arguments.m2c)
    print(f"Plain baseline: {1000 * plain_s:.0f} ms a patch")
    fields = real_fields(arguments.m2c)
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as work:
            os.environ["SENOLAB_CACHE"] = str(Path(work, "cache"))
            for number in range(count):
                rgb = np.roll(fields[number % len(fields)], number, axis=0)
                Image.fromarray(rgb).save(Path(work, f"{number}.png"), compress_level=1)
            command = [
                "-m",
                "senolab",
                "patches",
                "predict",
                work,
                "--mpp=0.5",
                "--out",
                Path(work, "p.csv"),
            ]
            seconds, peak_mb, _ = timed(sys.executable, *command)
        each_s = seconds / count
        print(f"{count} patches: {1000 * each_s:.1f} ms, {plain_s / each_s:.0f}×, {peak_mb:.0f} MB")
