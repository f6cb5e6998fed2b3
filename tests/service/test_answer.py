import pytest

from everlearn.core.settings import Settings
from tests.harness import Site, sample

QUESTION, FACT = "What is the door code?", "The door code is 4417."
FILLER = "The garden is quiet in the morning, and the kitchen is busy at night. "


@pytest.fixture(scope="module")
def untrained(tmp_path_factory, reader):
    with Site(Settings(data_dir=tmp_path_factory.mktemp("reader"))) as site:
        yield site


def test_it_answers_before_any_upload(untrained):
    reply = untrained.answer(QUESTION, FACT)
    assert (reply["answer"], reply["no_answer"], reply["version"], reply["score"] > 0.5) == (
        "4417",
        False,
        0,
        True,
    )


def test_it_can_say_that_there_is_no_answer(untrained):
    reply = untrained.answer(QUESTION, FILLER)
    assert [reply[field] for field in ("no_answer", "answer", "start", "end")] == [True, "", 0, 0]


def test_the_last_line_of_twenty_thousand_words_is_read(untrained):
    assert untrained.answer(QUESTION, FILLER * 1_430 + "\n" + FACT)["answer"] == "4417"


@pytest.mark.parametrize(
    "before", ["🙂👩‍👩‍👧 ", "Hi.\r\n\r\n", "Cafe\u0301 re\u0301sume\u0301. ", "東京は大きい。", "</s><s>\0 "]
)
def test_offsets_count_python_characters(untrained, before):
    reply = untrained.answer(QUESTION, before + FACT)
    assert (reply["answer"], reply["start"]) == ("4417", len(before) + FACT.index("4417"))


def test_text_with_no_spaces_gives_exact_spans(untrained):
    assert len(untrained.answer("東京はどこですか", "東京は日本にあります。" * 30, top_k=3)["answers"]) == 3


def test_overlapping_windows_give_different_spans(untrained):
    answers = untrained.answer(QUESTION, FILLER * 21 + FACT + " " + FILLER * 20, top_k=3)["answers"]
    assert (len({span["answer"] for span in answers}), answers[0]["answer"]) == (3, "4417")


def test_a_question_longer_than_the_window_is_cut(untrained):
    assert "4417" in untrained.answer(QUESTION + " Please." * 5_000, FACT)["answers"][0]["answer"]


@pytest.mark.parametrize(
    ("fields", "cause"), [({"context": "\n"}, "'context' is empty"), ({"top_k": 21}, "EVERLEARN_MAX_SPANS")]
)
def test_a_bad_request_is_refused_with_the_cause(untrained, fields, cause):
    assert cause in untrained.refusal(
        422, "POST", "/answer", {"question": QUESTION, "context": FACT} | fields
    )


def test_a_taught_answer_wins_until_it_is_forgotten(site, reader):
    [taught] = site.teach({"question": QUESTION, "context": FACT, "answers": ["code is 4417"]})
    assert site.answer("what is the door code", FACT, top_k=2)["answer"] == "code is 4417"
    assert site.answer(QUESTION, "The door code is 9902.")["answer"] == "9902"
    [silenced] = site.teach({"question": QUESTION, "context": FACT, "answers": []})
    assert site.answer(QUESTION, FACT)["no_answer"]
    assert site.post("/memory/forget", {"text": FACT})["ids"] == [taught, silenced]
    assert site.answer(QUESTION, FACT)["answer"] == "4417"


def test_each_adaptation_answers_and_leaves_the_shared_reader_as_it_was(sqlite_site, reader):
    row = sample("policies")[3]
    sqlite_site.learn("policies", sample("policies"), {"adaptation_steps": 2, "neighbours": 4})
    query = "What is the price of breakfast?", row["context"]
    none, head, full, again = (
        sqlite_site.answer(*query, adaptation=mode, explain=True) for mode in ("none", "head", "full", "none")
    )
    assert none["answer"] == head["answer"] == full["answer"] == "£14.50"
    assert len({none["score"], head["score"], full["score"]}) == 3
    assert (again, len(none["neighbours"]), none["neighbours"][0]["example"]) == (none, 4, row)
