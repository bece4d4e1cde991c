"""Seconds that LazySlide takes for ResNet-50 features of a slide. Run with its own Python."""

import sys
import time

import lazyslide
import timm
from wsidata import open_wsi

timm.create_model("resnet50", pretrained=True)  # any download is not timed
start = time.perf_counter()
slide = open_wsi(sys.argv[1])
lazyslide.pp.find_tissues(slide)
lazyslide.pp.tile_tissues(slide, 256, mpp=0.5)
lazyslide.tl.feature_extraction(slide, "resnet50", pbar=False)
print((time.perf_counter() - start) / (len(slide["tiles"]) / 4))
