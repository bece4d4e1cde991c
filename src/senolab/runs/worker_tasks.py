"""What the child of `worker` does: load the model, check or draw a slide, time it, or score it."""

import _thread
import json
import os
import queue
import signal
import threading
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import msgspec
import shapely
from cachetools import LRUCache, cached

from senolab.cases.results.folder import SlideEntry
from senolab.errors import InputError, Notice, notify
from senolab.maps.fields import record_type, unscored_fields
from senolab.maps.mapping import find_bed, tiling_of
from senolab.maps.scoring import FieldScorer, sample_stains
from senolab.maps.size import extent_of
from senolab.maps.slide_map import Role
from senolab.models.loading import load_model
from senolab.models.model import Model
from senolab.progress import Advance
from senolab.runs.worker import Reply, Request, Setup, as_line
from senolab.slides.geometry.tiling import Tiling
from senolab.slides.outlines.bed import Bed
from senolab.slides.slide import Slide
from senolab.slides.tissue import overview_px

_TIMED_FIELDS = 24
_GRACE_S = 3


@lru_cache(1)
def _model(setup: Setup) -> Model:
    model = load_model(setup.model_file, weights=setup.runtime.weights, device=setup.runtime.device)
    model.prepare()
    return model


@cached(LRUCache(1), key=lambda _, entry: entry.folder)
def _bed(slide: Slide, entry: SlideEntry) -> Bed:
    """The last bed is cached, since a lone slide is scored straight after its check."""
    return find_bed(slide, entry.bed, entry.bed_class, entry.bed_frame)


def _quick_bed(slide: Slide, entry: SlideEntry) -> Bed:
    """The slide's bed; all of the slide, where finding its tissue would take minutes."""
    if entry.bed is None and not slide.overview_is_quick(slide.box, overview_px(slide)):
        return Bed(slide.area)
    return _bed(slide, entry)


def _checked(slide: Slide, entry: SlideEntry) -> Reply:
    bed = _quick_bed(slide, entry)
    for note in bed.notes:
        notify(note)
    extent = extent_of(bed.area, slide.mpp) if entry.bed and entry.role == Role.BED else None
    return Reply(fields=len(tiling_of(slide, bed)), extent=extent)


def _drawn(slide: Slide, entry: SlideEntry) -> Reply:
    """Check a slide and draw its outline. A refused outline leaves the picture without one."""
    from senolab.report.outline_check import outline_picture  # matplotlib is slow to import

    try:
        reply = _checked(slide, entry)
    except InputError as error:
        return Reply(problem=str(error), picture=outline_picture(slide, shapely.Polygon()))
    return replace(reply, picture=outline_picture(slide, _quick_bed(slide, entry).area))


def _seconds_a_field(slide: Slide, setup: Setup, tiling: Tiling) -> float:
    model = _model(setup)
    drop_features = (lambda *_: None) if setup.features else None  # they take time all the same
    fields = unscored_fields(tiling, record_type(model.trained.method.tells_classes))
    stains = sample_stains(slide, tiling, model.mpp)
    scorer = FieldScorer(slide, model, tiling, stains, fields, drop_features)
    indices = range(0, len(tiling), max(1, len(tiling) // _TIMED_FIELDS))
    list(scorer.scored(indices[:2]))  # to warm up
    start = time.perf_counter()
    list(scorer.scored(indices))
    return (time.perf_counter() - start) / max(1, len(indices))


def _do(request: Request, advance: Advance) -> Reply:
    setup, entry = request.setup, request.entry
    if entry is None:
        _model(setup)
        return Reply()
    with Slide(entry.path, entry.mpp) as slide:
        if request.task == "check":
            return _checked(slide, entry)
        if request.task == "draw":
            return _drawn(slide, entry)
        if request.task == "time":
            tiling = tiling_of(slide, _quick_bed(slide, entry))
            return Reply(seconds_a_field=_seconds_a_field(slide, setup, tiling))
        from senolab.runs.slide_outputs import fill_folder  # matplotlib is slow to import

        folder, bed = Path(setup.folder, entry.folder), _bed(slide, entry)
        fill_folder(folder, entry, slide, bed, _model(setup), setup.features, advance)
        return Reply()


def _reply_to(request: Request, advance: Advance) -> Reply:
    with warnings.catch_warnings(record=True, action="always", category=Notice) as notices:
        try:
            reply = _do(request, advance)
        except (InputError, OSError) as error:
            reply = Reply(problem=str(error))
        except MemoryError:
            name = request.entry.name if request.entry else "the model"
            reply = Reply(problem=f"There is not enough memory for {name}. Allow more.")
    return replace(reply, notices=tuple(str(notice.message) for notice in notices or []))


def _listen(requests: BinaryIO, waiting: "queue.Queue[bytes]") -> None:
    for line in requests:
        waiting.put(line)
    _thread.interrupt_main()  # the parent has gone: tidy up, but do not hang
    waiting.put(b"")
    time.sleep(_GRACE_S)
    os._exit(1)


def _interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    # Libraries may print or read, so the pipes move off the standard streams.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(content: Reply | int) -> None:
        try:
            replies.write(as_line(content))
        except OSError:
            _interrupt_once()

    waiting: queue.Queue[bytes] = queue.Queue()
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGINT, _interrupt_once)
        threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
        while line := waiting.get():
            send(_reply_to(msgspec.convert(json.loads(line), Request), send))
    os._exit(0)  # the listener holds a lock that an ordinary exit would wait for
