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


MESSAGE = "We come on Friday by train, and there will be six of us for my mother's birthday. " * 4


@pytest.mark.parametrize(
    "question",
    [
        "WHAT DOES THE SAUNA COST?",
        MESSAGE + "What does the sauna cost?",
        "How are you? " + MESSAGE + "What does the sauna cost? " + MESSAGE + "Can you help?",
        MESSAGE + "We would like to use the sauna. How much is it?",
        (MESSAGE + "what does the sauna cost " + MESSAGE).replace(".", "").replace(",", "").lower(),
    ],
    ids=["capitals", "last", "middle", "pronoun", "unpunctuated"],
)
def test_a_question_is_found_as_people_type_it(untrained, question):
    reply = untrained.answer(question, "The sauna is open until 9 pm, and costs £12.50 an hour.")
    assert (reply["answer"], reply["truncated"]) == (
        "£12.50 an hour",
        MESSAGE[3:17].lower() in question.lower(),
    )


def test_a_question_is_not_answered_without_the_subject_that_it_refers_to(untrained):
    question = MESSAGE + "We would like to play golf. How much is it?"
    assert untrained.answer(question, "The sauna costs £12.50 an hour.")["no_answer"]


def test_a_sentence_with_an_old_and_a_new_value_gives_the_new_one(untrained):
    passage = "Until March 2025 the limit was £45; it is now £100."
    reply = untrained.answer("What is the limit?", f"Cards are free. {passage} Ask us.")
    assert "£100" in reply["answer"] and reply["sentence"] == passage
    assert untrained.answer("What was the limit until March 2025?", passage)["answer"] == "£45"


def test_a_taught_answer_holds_for_a_paraphrase_and_an_edit_but_not_for_another_question(untrained):
    passage = "Parking is behind block 4. It costs £9 a night for cars, and £5 for motorbikes."
    question, answer = "What does parking cost for a car?", "costs £9 a night"
    untrained.teach({"question": question, "context": passage, "answers": [answer]}, model="taught")

    def says(question, passage):
        return untrained.answer(question, passage, model="taught")["answer"]

    assert says("How much is it to park a car?", passage) == answer
    assert says(question, passage.replace("4", "12")) == answer
    assert says("What does parking cost for a motorbike?", passage) == "£5"
    assert "£11" in says(question, passage.replace("£9", "£11"))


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
