"""Which of a manifest's further columns may be exported, since they could identify a patient."""

from collections.abc import Iterable, Sequence

from senolab.cases.results.folder import Run, read_run
from senolab.cases.wording import NODES_EXAMINED
from senolab.errors import InputError, name_some, notify
from senolab.maps.bed_options import as_names
from senolab.rcb.formula import FINDINGS
from senolab.store.files import PathLike, sole_use_of
from senolab.tables.headers import header_key


def carry(run: Run, columns: Iterable[str]) -> None:
    """Let these columns reach exports and readers, from now on."""
    for name in columns:
        if not (headers := _headers(run, name)):
            raise InputError(
                f"--carry names {name!r}, which is no further column of {run.folder}. It has "
                f"{name_some(map(repr, _all_headers(run)), 12) or 'none'}. Give one with each "
                "--carry."
            )
        run.carried = list(dict.fromkeys(run.carried + headers))


def carry_from_now_on(folder: PathLike, columns: str | Sequence[str]) -> None:
    """As `carry`, for a folder that no run is writing."""
    if columns:
        with sole_use_of(read_run(folder).folder):
            carry(run := read_run(folder), as_names(columns))
            run.save()


def forget(run: Run, columns: Iterable[str]) -> None:
    """Remove these findings or further columns from every case."""
    findings = {header_key(name): name for name in (*FINDINGS, NODES_EXAMINED)}
    for name in columns:
        finding = findings.get(header_key(name), "")
        headers = _headers(run, name)
        if not finding and not headers:  # no error, since the same command may be run again
            notify(f"{run.folder} has no column {name!r} to forget.")
        run.carried = [header for header in run.carried if header not in headers]
        for case in run.cases:
            case.columns = {h: cell for h, cell in case.columns.items() if h not in headers}
            case.findings.pop(finding, None)
            case.problems.pop(finding, None)
            if finding == NODES_EXAMINED:
                case.nodes_examined = None


def _headers(run: Run, name: str) -> list[str]:
    present = _all_headers(run)
    return [name] if name in present else [h for h in present if header_key(h) == header_key(name)]


def _all_headers(run: Run) -> list[str]:
    return list(dict.fromkeys(header for case in run.cases for header in case.columns))
