"""What the gate makes of small files, with the default backbones."""

import csv
import io
import random
import re
from collections import defaultdict

import pytest

from benchmarks.running import read_rows
from tests.harness import sample

CHANCE = "check that the labels belong to these texts"


@pytest.fixture(scope="module")
def intents(public_data):
    by_label = defaultdict(list)
    for row in read_rows(public_data / "classification" / "clinc150" / "train.jsonl.gz"):
        by_label[row["label"]].append({"text": row["text"], "label": row["label"]})
    return dict(sorted(by_label.items())[::5])


def drawn(intents, labels, rows):
    return [row for label in list(intents)[labels] for row in intents[label][rows]]


def with_column(rows, field, values):
    return [row | {field: value} for row, value in zip(rows, values, strict=True)]


def shuffled(items):
    return random.Random(0).sample(items, len(items))


def upload(site, name, rows, **fields):
    """Sends the rows as a CSV file, whose first row is on line 2."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    task = site.call(
        "POST", "/tasks", data={"name": name, **fields}, files={"file": ("rows.csv", text.getvalue())}
    )
    return site.finish(task)


def judged(site, name, rows, options=None, **fields):
    return site.finish(site.submit(name, rows, options or {"tune_below": 0}, **fields))


def test_known_labels_may_get_more_rows_but_not_each_others(sqlite_site, encoder, intents):
    site, (one, other) = sqlite_site, list(intents)[:2]
    first = site.learn("bot", drawn(intents, slice(10), slice(12)), {})["report"]
    assert (first["gate"]["outcome"], first["tasks"][0]["held_out"]) == ("passed", 120)

    more = drawn(intents, slice(4), slice(12, 20))
    swapped = [row | {"label": {one: other, other: one}.get(row["label"], row["label"])} for row in more]
    task = upload(site, "more", swapped)
    assert task["status"] == "rejected"
    assert f"{one!r} and {other!r} seem to be swapped" in task["error"]
    lines = re.search(r"check lines ([\d, ]+)", task["error"])[1]
    assert {int(line) for line in lines.split(",")} <= set(range(2, 18))

    for rows in (
        swapped[:16],
        drawn(intents, slice(10), slice(12)) + swapped,
    ):  # alone, and in the grown file
        assert "seem to be swapped" in upload(site, "bot", rows)["error"]

    task = upload(site, "more", [row | {"label": one} for row in intents[other][20:30]])
    assert f"rows with the label {one!r} are like the earlier rows of {other!r}" in task["error"]
    assert upload(site, "more", more)["report"]["gate"]["outcome"] == "passed"


@pytest.mark.parametrize("as_", ["first", "new domain", "replacement"])
def test_a_label_column_that_was_sorted_alone_is_rejected(sqlite_site, encoder, intents, as_):
    if as_ != "first":
        sqlite_site.learn("bot", drawn(intents, slice(6), slice(20, 28)), {})
    rows = shuffled(drawn(intents, slice(6), slice(10)))
    rows = with_column(rows, "label", sorted(row["label"] for row in rows))
    task = judged(
        sqlite_site,
        "other" if as_ == "new domain" else "bot",
        rows,
        mode="replace" if as_ == "replacement" else "add",
    )
    assert (task["status"], CHANCE in task["error"]) == ("rejected", True)


def test_the_names_give_away_a_grouped_file_that_was_sorted_alone(sqlite_site, encoder, intents):
    rows = drawn(intents, slice(7, None, -1), slice(8))
    task = judged(sqlite_site, "bot", with_column(rows, "label", sorted(row["label"] for row in rows)))
    assert "are named for other labels' texts" in task["error"]


def test_each_part_of_a_split_file_is_judged(sqlite_site, encoder, intents):
    rows = drawn(intents, slice(6), slice(14))
    rows = with_column(rows, "label", shuffled([row["label"] for row in rows]))
    rows = with_column(rows, "domain", ["one", "two"] * 42)
    tasks = sqlite_site.post("/tasks/split", {"name": "bot", "examples": rows})["items"]
    assert [sqlite_site.finish(task)["status"] for task in tasks] == ["rejected", "rejected"]


def test_a_replacement_may_not_throw_most_of_a_domain_away(site, encoder, intents):
    rows = drawn(intents, slice(4), slice(10))
    site.learn("bot", rows, {})
    assert "'bot'" in site.refusal(
        422, "POST", "/tasks", {"name": "bots", "examples": rows, "mode": "replace"}
    )

    exchanged = [{"text": row["label"], "label": row["text"]} for row in rows]
    assert "columns are not exchanged" in judged(site, "bot", exchanged, mode="replace")["error"]
    task = judged(site, "more", exchanged[::10])
    assert "columns are not exchanged" in task["error"]
    task = judged(site, "BOT", rows[:3], mode="replace")
    assert f"replaces the 40 rows of 'bot' by 3, which lack the labels {rows[10]['label']!r}" in task["error"]
    assert len(site.get("/models/classifier")["labels"]) == 4

    task = site.learn("bot", rows[:30], {}, mode="replace")
    assert f"by 30, which lack the labels {rows[30]['label']!r}" in task["report"]["notes"][0]


def test_a_replacement_may_mend_swapped_labels_but_not_swap_them(sqlite_site, encoder):
    site, rows = sqlite_site, sample("travel_intents")
    one, other = sorted({row["label"] for row in rows})[:2]
    swapped = [row | {"label": {one: other, other: one}.get(row["label"], row["label"])} for row in rows]
    site.learn("bot", rows, {})
    task = judged(site, "bot", swapped, mode="replace")
    assert "seem to be swapped" in task["error"]
    site.post(f"/models/classifier/versions/{task['version']}/promote")
    site.learn("bot", rows, {}, mode="replace")


def test_the_report_points_at_wrong_labels_and_at_twins(sqlite_site, encoder, intents):
    rows = drawn(intents, slice(6), slice(15))
    truth = rows[0]["label"]
    rows[0] = rows[0] | {"label": rows[-1]["label"]}
    rows += [row | {"label": "misc"} for row in intents[rows[20]["label"]][15:30]]
    task = upload(sqlite_site, "bot", rows)
    [suspect] = [one for one in task["report"]["suspects"] if one["line"] == 2]
    assert (suspect["example"], suspect["suggestion"]) == (rows[0], truth)
    assert task["report"]["twin_labels"] == [[rows[20]["label"], "misc"]]

    sqlite_site.http.delete(f"/memory/{suspect['id']}")
    assert rows[0]["text"] not in str(sqlite_site.get(f"/tasks/{task['id']}"))


def test_a_new_label_may_not_take_over_an_old_one(sqlite_site, encoder, intents):
    label = next(iter(intents))
    sqlite_site.learn("bot", drawn(intents, slice(12), slice(12)), {})
    task = judged(sqlite_site, "more", [row | {"label": "misc"} for row in intents[label][12:90]])
    assert f"of 12 earlier rows of the label {label!r} no longer get it" in task["error"]


def test_a_small_task_that_hints_at_a_lost_label_is_scored_on_all_folds(sqlite_site, encoder, intents):
    rows = drawn(intents, slice(30), slice(12))
    sqlite_site.learn("bot", rows, {})
    alike = [row | {"label": "misc"} for row in intents[rows[0]["label"]][12:41]]
    task = judged(sqlite_site, "more", alike)
    assert (task["status"], task["report"]["tasks"][0]["held_out"]) == ("rejected", 360)
    assert (
        judged(sqlite_site, "more", intents[rows[0]["label"]][12:22])["report"]["tasks"][0]["held_out"] < 100
    )


def test_a_few_rows_go_live_as_not_judged(sqlite_site, encoder):
    rows = [{"text": "Where is my parcel?", "label": "a"}, {"text": "Good evening", "label": "b"}]
    gate = sqlite_site.learn("bot", rows, {})["report"]["gate"]
    assert gate == {"passed": False, "reasons": [], "outcome": "not judged"}


def test_retraining_is_not_refused_for_rows_that_an_operator_promoted(sqlite_site, encoder, intents):
    rows = drawn(intents, slice(4), slice(8))
    task = judged(sqlite_site, "bot", with_column(rows, "label", shuffled([row["label"] for row in rows])))
    assert task["status"] == "rejected"
    sqlite_site.post("/models/classifier/versions/1/promote")
    again = sqlite_site.finish(sqlite_site.post("/models/classifier/retrain", {}))
    assert (again["status"], again["report"]["gate"]["outcome"]) == ("published", "not judged")


def test_exchanged_slots_are_rejected_with_a_pair_of_rows(sqlite_site):
    rows = sample("trains")
    both = [row for row in rows if "origin=" in row["act"] and "destination=" in row["act"]]
    sqlite_site.learn("trains", rows)
    names = {"origin=": "destination=", "destination=": "origin="}
    exchanged = [row | {"act": re.sub("|".join(names), lambda m: names[m[0]], row["act"])} for row in both]
    task = sqlite_site.finish(sqlite_site.submit("trains", exchanged))
    assert task["status"] == "rejected"
    assert re.search(
        r"'destination' and 'origin' in each other's places: row \d+ \(.*origin=.*\) disagrees with the "
        r"earlier example \d+ \(.*origin=",
        task["error"],
    )
    assert len(task["report"]["suspects"]) > len(both) / 2

    many, few = (sqlite_site.finish(sqlite_site.submit("buses", some)) for some in (exchanged, exchanged[:5]))
    assert (many["status"], few["status"]) == ("rejected", "published")


def test_texts_with_no_values_must_still_belong_to_their_acts(sqlite_site):
    topics = ("parking", "breakfast", "wifi", "pets", "sauna", "luggage", "laundry", "checkout")
    frames = ("Ask us about {}.", "We can help with {}.", "Here is how {} works.", "{} is explained below.")
    rows = [
        {"act": f"faq_{chr(97 + at)}", "text": frame.format(topic) + end}
        for at, topic in enumerate(topics)
        for frame, end in zip(frames * 2, [""] * 4 + [" Thanks!"] * 3, strict=False)
    ]
    mixed = with_column(rows, "text", shuffled([row["text"] for row in rows]))
    assert "no better than chance" in sqlite_site.finish(sqlite_site.submit("faq", mixed))["error"]
    assert sqlite_site.learn("faq", rows)["report"]["gate"]["outcome"] == "passed"


def test_short_values_in_a_script_with_no_spaces_are_sound(sqlite_site):
    cities = [one + other for one in "北南东西中" for other in "京山海江"]
    rows = [{"act": f"confirm(city={city})", "text": f"您要查的城市是{city}吗？"} for city in cities]
    assert sqlite_site.learn("weather", rows)["report"]["gate"]["outcome"] == "passed"


def test_one_question_may_be_asked_of_many_short_passages(sqlite_site, reader):
    passages = [
        f"Thank you for order B{n}7 which left our Leeds depot on Monday and is due by noon"
        for n in range(24)
    ]

    def rows(pick):
        return [
            {"question": "What is the order number?", "context": one, "answers": [pick(one.split())]}
            for one in passages
        ]

    assert (
        "reader would look"
        in judged(sqlite_site, "orders", rows(random.Random(0).choice), {"seed": 0})["error"]
    )
    assert sqlite_site.learn("orders", rows(lambda words: words[4]), {})["report"]["gate"]["passed"]


def test_answers_from_anywhere_are_rejected_and_a_stray_one_is_listed(sqlite_site, reader, public_data):
    rows = random.Random(0).sample(read_rows(public_data / "qa" / "squad" / "train.jsonl.gz"), 20)
    anywhere = [row | {"answers": [" ".join(row["context"].split(" ")[6:9])]} for row in rows]
    assert "not where a reader would look" in judged(sqlite_site, "faq", anywhere, {"seed": 0})["error"]
    report = sqlite_site.learn("faq", anywhere[:3] + rows[3:], {})["report"]
    assert report["gate"]["outcome"] == "passed"
    assert set() < {one["row"] for one in report["suspects"]} <= {1, 2, 3}
