from senolab.runs import child


def test_a_child_started_ahead_is_used_once():
    with child.child_started_ahead():
        ahead = child._waiting[0]
        taken, later = child.start_child(), child.start_child()
    assert taken is ahead is not later
    assert taken.poll() is None
    for process in (taken, later):
        with process:
            process.kill()


def test_a_child_that_is_not_needed_is_stopped():
    with child.child_started_ahead():
        ahead = child._waiting[0]
    assert ahead.poll() is not None
    assert not child._waiting


def test_a_child_that_died_waiting_is_not_used():
    with child.child_started_ahead():
        ahead = child._waiting[0]
        ahead.kill()
        ahead.wait()
        with child.start_child() as taken:
            assert taken.poll() is None
            taken.kill()
