from concurrent.futures import ThreadPoolExecutor

import pytest

from everlearn.core.reports import Progress, Report
from everlearn.core.settings import Limits
from everlearn.core.wire.tasks import Mode
from everlearn.ingest.record import Record
from everlearn.ingest.upload import read_upload
from memory_store import examples, intake, queue, tasks, versions
from tests.harness import sample

EXPIRED = -1  # a lease that has run out as soon as it is taken


def submit(store, model="generator", rows=None, key=None):
    upload = read_upload(map(Record, rows or sample("hotels", 3)), None, Limits())
    return intake.submit(store.database, intake.Submission(model, {"hotels": upload}, Mode.ADD, {}, key))[0]


def publish(store, lease, parent=0):
    report = Report(tasks=[], training={}, notes=[], seconds=0)
    return store.database.apply(
        queue.publish, lease, queue.Candidate(parent, [lease.task.id], {}, {}, [], report)
    )


def current(store, task):
    return store.database.apply(tasks.get_task, task.id)


def test_one_model_takes_its_tasks_in_order_and_another_does_not_wait(store):
    first, second, other = submit(store), submit(store), submit(store, "other")
    lease = queue.claim(store.database, 60)
    assert (lease.task.id, queue.claim(store.database, 60).task.id) == (first.id, other.id)
    assert queue.claim(store.database, 60) is None
    publish(store, lease)
    assert queue.claim(store.database, 60).task.id == second.id


def test_only_one_of_many_learners_gets_a_task(store):
    submit(store)
    with ThreadPoolExecutor(8) as pool:
        leases = list(pool.map(lambda _: queue.claim(store.database, 60), range(8)))
    assert leases.count(None) == 7


def test_a_learner_that_lost_its_lease_changes_nothing(store):
    task = submit(store)
    stale, fresh = queue.claim(store.database, EXPIRED), queue.claim(store.database, 60)
    assert not store.database.apply(queue.renew, stale, Progress())
    assert publish(store, stale) is None
    store.database.apply(queue.fail, stale, "too late")
    store.database.apply(queue.release, stale)
    assert current(store, task).status == "running"
    assert (publish(store, fresh), publish(store, fresh, parent=1)) == (1, None)


def test_a_renewed_lease_is_not_taken(store):
    submit(store)
    lease = queue.claim(store.database, EXPIRED)
    assert store.database.apply(queue.renew, queue.Lease(lease.task, lease.token, 60), Progress())
    assert queue.claim(store.database, 60) is None


def test_a_task_that_kills_three_learners_fails_and_the_queue_moves_on(store):
    deadly, following = submit(store), submit(store)
    assert [queue.claim(store.database, EXPIRED).task.id for _ in range(4)] == [deadly.id] * 3 + [
        following.id
    ]
    assert "died 3 times" in current(store, deadly).error


def test_handing_a_task_back_is_no_death(store):
    task = submit(store)
    for _ in range(5):
        store.database.apply(queue.release, queue.claim(store.database, 60))
    assert current(store, task).status == "queued"


def test_a_cancelled_task_cannot_be_published(store):
    task = submit(store)
    lease = queue.claim(store.database, 60)
    store.database.apply(tasks.cancel, task.id)
    assert (publish(store, lease), current(store, task).status) == (None, "cancelled")


def test_a_task_whose_parent_stopped_being_live_is_queued_again(store):
    submit(store)
    publish(store, queue.claim(store.database, 60))
    task, lease = submit(store), queue.claim(store.database, 60)
    store.database.apply(versions.roll_back, "generator", None)
    assert (publish(store, lease, parent=1), current(store, task).status) == (None, "queued")


@pytest.mark.parametrize(("key", "count"), [(None, 6), ("retry", 1)])
def test_racing_uploads_make_one_model_and_store_each_row_once(store, key, count):
    with ThreadPoolExecutor(6) as pool:
        submitted = {task.id: task for task in pool.map(lambda _: submit(store, key=key), range(6))}
    assert len(submitted) == count
    assert sum(task.rows.accepted for task in submitted.values()) == 3


def test_a_row_uploaded_again_stays_on_its_side(store):
    def held_out(task):
        return {row.id for row in store.database.apply(examples.held_out_rows, task.kind, [task.id])}

    first = held_out(submit(store, rows=sample("hotels", 100)))
    assert len(first) == 10
    assert held_out(submit(store, rows=sample("hotels", 120)[::-1])) == first
