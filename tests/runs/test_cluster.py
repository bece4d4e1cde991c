import threading
from types import SimpleNamespace

import pytest

from senolab import InputError, Notice
from senolab.cases.results.folder import SlideEntry
from senolab.runs import cluster
from senolab.runs.worker import Reply

distributed = pytest.importorskip("distributed")
ENTRIES = [SlideEntry(f"slides/{name}", name) for name in "abc"]


@pytest.fixture
def client(monkeypatch, tmp_path):
    """A scheduler and a worker within this process, whose tasks answer at once."""
    monkeypatch.setattr(cluster, "_score", lambda _, entry: Reply(notices=(entry.path,)))
    options = {"dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with distributed.Client(
        processes=False, n_workers=1, threads_per_worker=1, **options
    ) as client:
        yield client


def unread_answers(client):
    """Start a run, read one answer, and leave the others on the worker."""
    answers = cluster.Cluster(client).score(None, ENTRIES)
    first = next(answers)
    distributed.wait([distributed.Future(key, client) for key in list(client.futures)])
    return first, answers


def test_a_worker_that_dies_with_unread_answers_does_not_end_the_run(client):
    first, answers = unread_answers(client)
    (worker,) = client.cluster.workers.values()
    client.sync(worker.close)
    while any(state.status == "finished" for state in list(client.futures.values())):
        client.nthreads()
    threading.Timer(
        0.3, lambda: (client.cluster.worker_spec.clear(), client.cluster.scale(2))
    ).start()
    assert {e.path: reply.notices for e, reply in (first, *answers)} == {n: (n,) for n in "abc"}


def test_cancelled_work_ends_the_run_with_what_to_do(client):
    _, answers = unread_answers(client)
    client.cancel([distributed.Future(key, client) for key in list(client.futures)])
    with pytest.raises(InputError, match="Run the command again"):
        list(answers)


def test_a_run_whose_jobs_have_all_ended_says_so_and_stops(client, monkeypatch):
    monkeypatch.setattr(cluster, "_COUNT_EVERY_S", 0)
    monkeypatch.setattr(cluster, "_PATIENCE_S", 0.1)
    run = cluster.Cluster(client)
    list(run.score(None, ENTRIES[:1]))
    (worker,) = client.cluster.workers.values()
    client.sync(worker.close)
    with (
        pytest.warns(Notice, match="lost all its workers"),
        pytest.raises(InputError, match="finished slides are kept"),
    ):
        list(run.score(None, ENTRIES))


@pytest.mark.parametrize(("deaths", "is_scored"), [(2, True), (99, False)])
def test_a_slide_that_dask_blames_for_ended_jobs_is_tried_again(
    client, monkeypatch, tmp_path, deaths, is_scored
):
    def score(*_):
        with (tmp_path / "tries").open("a") as tries:
            tries.write("x")
        if (tmp_path / "tries").stat().st_size <= deaths:
            raise distributed.KilledWorker("slide", SimpleNamespace(address="gone"), 3)
        return Reply()

    monkeypatch.setattr(cluster, "_score", score)
    monkeypatch.setattr(cluster, "_PAUSE_S", 0.01)
    ((_, reply),) = cluster.Cluster(client).score(None, ENTRIES[:1])
    assert (not reply.problem) == is_scored
