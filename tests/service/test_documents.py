"""Answers with no passage, from a model's own documents and FAQs."""

import json
import uuid
from contextlib import closing

import pytest

from everlearn.core.folders import as_one_file
from everlearn.core.settings import Settings
from everlearn.qa.messages import parts_that_may_ask
from memory_store.artifacts import Artifacts
from memory_store.store import open_database
from memory_store.transfer import export_all, import_all
from tests.harness import SAMPLES, Site, eventually, sample

SAUNA = "What does the sauna cost?"
CARD = "How much does a replacement card cost?"


def fees(price, extra="A statement is posted every month.", **fields):
    text = f"# Fees\n\n## Cards\n\nA replacement card costs {price}.\n\n## Statements\n\n{extra}"
    return {"document": text, **fields}


class Reader:
    """One model of the shared site."""

    def __init__(self, site, name=None):
        self.site, self.name = site, name or uuid.uuid4().hex

    def learn(self, name, *rows, **fields):
        return self.site.learn(name, list(rows), {}, model=self.name, **fields)

    def upload(self, *files, route="/tasks", **fields):
        parts = [("file", one) for one in files]
        task = self.site.call("POST", route, files=parts, data={"model": self.name, **fields})
        return self.site.finish(task) if route == "/tasks" else task

    def ask(self, question, **fields):
        reply = self.site.post("/answer", {"question": question, "model": self.name, **fields})
        assert (reply["source"] is None) == reply["no_answer"]
        for one in [*reply["answers"], *([] if reply["no_answer"] else [reply])]:
            assert one["source"]["passage"][one["start"] : one["end"]] == one["answer"]
            assert one["answer"] in one["sentence"]
        return reply

    def says(self, question, **fields):
        return self.ask(question, **fields)["answer"]

    def teach(self, *rows):
        return self.site.teach(*rows, model=self.name)

    def post(self, action, body=None):
        return self.site.post(f"/models/{self.name}/{action}", body)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, reader):
    with Site(Settings(data_dir=tmp_path_factory.mktemp("documents"), review_size=50)) as site:
        yield site


@pytest.fixture(scope="module")
def hotel(shared):
    model = Reader(shared, "hotel")
    for path in (SAMPLES / "help", SAMPLES / "faq.csv"):
        with as_one_file(path) as file:
            assert model.upload((file.name, file.read_bytes()))["status"] == "published"
    return model


@pytest.fixture
def model(shared):
    model = Reader(shared)
    yield model
    shared.http.delete(f"/models/{model.name}")  # its backbones take 420 MB of disk


def test_an_answer_comes_with_its_sentence_and_its_source(hotel):
    reply = hotel.ask(SAUNA)
    assert reply["sentence"] == "The sauna is open from 7 am until 9 pm, and costs £12.50 an hour."
    assert {name: reply["source"][name] for name in ("kind", "title", "section", "page", "url")} == {
        "kind": "document",
        "title": "The spa",
        "section": "Sauna",
        "page": None,
        "url": "https://example.org/help/spa",
    }
    assert hotel.site.get(f"/memory/{reply['source']['id']}")["in_use"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (SAUNA, "£12.50 an hour"),
        (SAUNA.upper(), "£12.50 an hour"),
        (
            "We come on Friday, and my mother will be seventy then. " * 9 + SAUNA + " Thanks, Ann.",
            "£12.50 an hour",
        ),
        ("How much is a family room at the weekend?", "£160"),
        ("What does a massage cost?", "£48"),
        (
            "Can I bring my dog?",
            "Dogs are welcome in our ground-floor rooms, for £15 a stay. We can't take other pets.",
        ),
        ("What does the swimming pool cost?", ""),
        ("How do I change my password?", ""),
        ("Why can't I change my booking?", ""),
        ("Who won the World Cup in 1966?", ""),
    ],
    ids=lambda text: text[:30],
)
def test_a_help_centre_answers_what_it_holds_and_no_more(hotel, question, answer):
    assert hotel.says(question) == answer


def test_tasks_limits_the_search(hotel):
    assert hotel.ask(SAUNA, tasks=["faq"])["no_answer"]
    assert hotel.says(SAUNA, tasks=["faq", "help"]) == "£12.50 an hour"
    body = {"question": SAUNA, "model": "hotel", "tasks": ["hlep"]}
    assert "did you mean 'help'" in hotel.site.refusal(422, "POST", "/answer", body)


def test_the_adapters_search_too(hotel):
    found = hotel.site.post(
        "/hf/hotel", {"inputs": [{"question": SAUNA}, {"question": "What does golf cost?"}]}
    )
    assert [one["answer"] for one in found] == ["£12.50 an hour", ""]
    tensor = {"name": "question", "datatype": "BYTES", "shape": [1], "data": [SAUNA]}
    outputs = hotel.site.post("/v2/models/hotel/infer", {"inputs": [tensor], "parameters": {"tasks": "help"}})
    assert outputs["outputs"][0]["data"] == ["£12.50 an hour"]


def test_an_unanswered_question_waits_for_review_until_it_is_taught(hotel):
    def waiting():
        groups = hotel.site.get("/review", model="hotel")["items"]
        return [one for group in groups for one in group["requests"] if "casino" in one["text"]]

    hotel.ask("Do you have a casino?", version=2)
    hotel.ask("Is there a casino?")
    [request] = eventually(waiting)
    assert request["text"] == "Is there a casino?"
    assert "no labels" in hotel.site.refusal(
        422, "POST", "/review/label", {"ids": [request["id"]], "label": "x"}
    )
    hotel.teach({"question": "Is there a casino?", "answer": "No, there is none."})
    assert (waiting(), hotel.says("Do you have a casino?")) == ([], "No, there is none.")


def test_a_category_tells_apart_two_entries_with_one_question(model):
    rows = [
        f"{name},How long is the contract?,It is {time}."
        for name, time in (("TV", "a year"), ("Mobile", "a month"))
    ]
    model.upload(("faq.csv", "\n".join(["category,question,answer", *rows])))
    answers = [model.says(f"How long is the {name} contract?") for name in ("TV", "mobile")]
    assert answers == ["It is a year.", "It is a month."]


def test_a_short_messages_question_is_not_asked_without_its_subject(model):
    model.learn("help", {"document": "# Discounts\n\nStudents get a discount of 15%."})
    assert model.says("I am a student. How much is the discount?").startswith("15%")
    assert "How much is the discount?" not in parts_that_may_ask(
        "I am a pensioner. How much is the discount?"
    )


def test_a_model_with_no_documents_says_so(shared):
    reply = Reader(shared, "reader").ask(SAUNA)
    assert reply["no_answer"] and "has no documents" in reply["notes"][0]


def test_a_changed_document_supersedes_the_old_one_on_every_replica_until_a_rollback(site, reader):
    model = Reader(site)
    model.upload(("help/fees.md", fees("£5")["document"]), ("help/bar.txt", "The bar shuts at 1 am."))
    task = model.upload(("fees.md", fees("£7")["document"]))
    assert "supersedes" in task["report"]["notes"][0]
    with Site(site.settings) as other:
        answers = Reader(other, model.name).ask(CARD, top_k=20)["answers"]
    assert answers[0]["answer"] == "£7" and "£5" not in json.dumps(answers, ensure_ascii=False)
    model.post("rollback")
    assert model.says(CARD) == "£5"
    model.post("versions/2/promote", {"force": True})

    # Neither forgetting the new price nor retraining brings the old one back.
    erasure = site.post("/memory/forget", {"contains": "costs £7", "purge": True})
    assert (erasure["counts"]["documents"], erasure["trained_models"]) == (1, [])
    assert site.finish(model.post("retrain", {}))["status"] == "published"
    assert (model.ask(CARD)["no_answer"], model.says("When does the bar shut?")) == (True, "1 am")
    site.post("/memory/forget", {"text": "help/bar.txt"})
    assert model.ask("When does the bar shut?")["no_answer"]


def test_a_file_that_has_left_its_folder_goes_out_of_use_with_the_folders_next_upload(model):
    files = [
        ("help/fees.md", fees("£5")["document"].encode()),
        ("help/pets.md", b"# Pets\n\nDogs are welcome."),
        ("help/spa.md", b"# Spa\n\nThe sauna costs 12 euros."),
    ]
    model.upload(*files, name="help")
    model.upload(files[1], name="help")  # only a part of it
    assert model.says(CARD) == "£5"
    task = model.upload(*files[1:], name="help")
    assert "its folder no longer has it" in str(task["report"]["notes"])
    assert model.ask(CARD)["no_answer"] and "12" in model.says(SAUNA)
    model.site.finish(model.post("retrain", {}))
    assert model.ask(CARD)["no_answer"]
    model.upload(*files, name="help")
    assert model.says(CARD) == "£5"


def test_a_renamed_folders_old_price_is_quoted_only_when_its_task_is_named(model):
    for folder, price in (("help", "£5"), ("help-2", "£6"), ("help-new", "£7")):
        task = model.upload((f"{folder}/fees.md", fees(price)["document"].encode()), name=folder)
        assert task["status"] == "published"
    assert "£5" not in [one["answer"] for one in model.ask(CARD, top_k=10)["answers"]]
    assert (model.says(CARD), model.says(CARD, tasks=["help"])) == ("£7", "£5")
    assert "£5" not in [
        one["answer"] for one in model.ask(CARD, top_k=10, tasks=["help", "help-2"])["answers"]
    ]


def test_many_dated_copies_of_a_folder_neither_bring_an_old_price_back_nor_hide_the_new(model):
    def upload(week, price):
        parts = [f"## {kind.title()} cards\n\nA replacement {kind} card costs {price}." for kind in kinds]
        page = "\n\n".join(["# Fees", *parts]).encode()
        assert model.upload((f"week-{week}/fees.md", page), name=f"week-{week}")["status"] == "published"

    kinds = ("debit", "credit", "travel", "prepaid")
    for week in range(25):
        upload(week, f"£{week + 5}")
    for kind in kinds:
        question = f"How much does a replacement {kind} card cost?"
        assert model.says(question) == model.says(question, tasks=["week-0", "week-24"]) == "£29"
        assert model.says(question, tasks=["week-0"]) == "£5"
        searched = model.ask(question, explain=True)["neighbours"]
        assert ["£29" in one["example"]["passage"] for one in searched] == [True] * len(kinds)


def test_a_taught_answer_follows_its_page_to_a_renamed_folder(model):
    def upload(folder, price):
        model.upload((f"{folder}/fees.md", fees(price)["document"].encode()), name=folder)

    upload("help", "£5 plus postage")
    source = model.ask(CARD)["source"]["id"]
    [taught] = model.teach({"question": CARD, "source": source, "answer": "costs £5 plus postage"})
    upload("help-2", "£5 plus postage")
    for scope in ({}, {"tasks": ["help"]}, {"tasks": ["help-2"]}):
        assert model.ask(CARD, **scope)["taught_by"] == taught
    upload("help-3", "£7 plus postage")
    reply = model.ask(CARD)
    assert ("£7" in reply["answer"], reply["taught_by"], reply["lapsed"]) == (True, None, [taught])
    assert model.ask(CARD, tasks=["help"])["taught_by"] == taught


def test_an_faq_that_is_uploaded_again_loses_an_entry_whose_question_was_reworded(model):
    kept = [
        {"question": "Can I bring my dog?", "answer": "Dogs are welcome."},
        {"question": "Is there a lift?", "answer": "There is a lift to every floor."},
    ]
    old = {"question": CARD, "answer": "A replacement card costs £5."}
    new = {"question": "What is the fee for a new card?", "answer": "A replacement card now costs £7."}
    other = {"question": "How much is parking?", "answer": "Parking costs £9 a day."}
    model.learn("faq-2025", *kept, old, other)
    model.learn("faq-2026", *kept, new, {"question": "Is there a pool?", "answer": "Yes, and it is free."})
    assert not any("£5" in one["answer"] for one in model.ask(CARD, top_k=10)["answers"])
    assert model.says(other["question"]) == other["answer"]


def test_a_small_addition_to_an_faq_retires_no_entry_that_it_resembles(model):
    things = ("subscription", "newsletter", "insurance", "booking", "account", "card")
    entries = [{"question": f"How do I cancel my {one}?", "answer": f"Use the {one} page."} for one in things]
    model.learn("faq", *entries)
    model.learn(
        "faq", *entries[4:], {"question": "How do I cancel my order?", "answer": "Use the order page."}
    )
    assert [model.says(one["question"]) for one in entries] == [one["answer"] for one in entries]


def test_prose_that_looks_like_a_tables_row_is_read_as_prose(model):
    model.learn("help", {"document": "# Contact\n\nCall us on 0113 496 0000; opening hours: 9 to 5."})
    assert model.says("What number can I call you on?") == "0113 496 0000"


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_tables_row_is_still_one_after_it_is_downloaded_and_uploaded_again(model, form):
    model.learn("help", {"document": "# Vans\n\nBook early.\n\n| Van | Day |\n|---|---|\n| Luton | £87 |"})
    rows = model.site.http.get(f"/models/{model.name}/rows", params={"format": form}).content
    copy = Reader(model.site)
    copy.upload((f"rows.{form}", rows))
    again = model.site.http.get(f"/models/{copy.name}/rows").iter_lines()
    assert [json.loads(line).get("is_table_row") for line in again] == [None, True]


def test_a_tables_cell_is_found_by_its_row_and_its_column(model):
    plans = "| | Starter | Growth |\n|---|---|---|\n| Monthly price | $14 | $39 |\n| Seats | 2 | 8 |"
    vans = "| Van | Half day | Full day |\n|---|---|---|\n| Compact | £26 | £42 |\n| Luton | £52 | £87 |"
    model.learn("help", {"document": f"# Plans\n\n{plans}"}, {"document": f"# Van hire\n\n{vans}"})
    assert model.says("What does the Growth plan cost per month?") == "$39"
    reply = model.ask("how much is the luton van for a full day")
    assert (reply["answer"], reply["sentence"]) == ("£87", "Van: Luton; Half day: £52; Full day: £87")
    assert model.ask("Which van costs £87 for a full day?")["answers"][0]["answer"] == "Luton"
    assert model.ask("How much is a trailer for a full day?")["no_answer"]


def test_a_lists_item_comes_with_the_words_that_introduce_it(model):
    model.learn("help", {"document": "# Rules\n\nYou may not store:\n\n- Fireworks\n- Petrol"})
    assert (
        model.ask("What may I not store?")["answers"][0]["sentence"]
        == "You may not store:\nFireworks\nPetrol"
    )


def test_the_latest_of_uploaded_and_taught_editions_is_quoted(model):
    def entry(answer):
        return {"question": "Do you ship abroad?", "answer": answer}

    def says(**fields):
        return model.says(CARD, **fields), model.says("do you ship abroad", **fields)

    model.learn("help", fees("£5"), entry("No."))
    model.teach(fees("£6"), entry("Only to France."))
    assert says() == says(tasks=["help"]) == ("£6", "Only to France.")
    model.learn("other", fees("£7"), entry("Yes."))
    assert says() == ("£7", "Yes.")
    ids = model.teach(fees("£6"), entry("Only to France."))
    assert says() == ("£6", "Only to France.")
    for one in ids:
        model.site.call("DELETE", f"/memory/{one}")
    assert says() == ("£7", "Yes.")


def test_a_taught_answer_holds_for_paraphrases_and_through_edits_and_then_lapses(model):
    model.learn("help", fees("£5 plus postage"))
    source = model.ask(CARD)["source"]["id"]
    [taught] = model.teach({"question": CARD, "source": source, "answer": "costs £5 plus postage"})
    model.learn("help", fees("£5 plus postage. It comes in 3 days", "Statements are online."))
    reply = model.ask("What is the cost of a replacement card?")
    assert (reply["answer"], reply["taught_by"]) == ("costs £5 plus postage", taught)
    assert model.ask("How long does a replacement card take?")["taught_by"] is None

    task = model.learn("help", fees("£7"))
    reply = model.ask(CARD)
    assert (reply["answer"], reply["taught_by"], reply["lapsed"]) == ("£7", None, [taught])
    assert any("lapse" in note and CARD in note for note in task["report"]["notes"])
    assert [row["id"] for row in model.site.get("/memory", model=model.name, lapsed=True)["items"]] == [
        taught
    ]
    stale = {"model": model.name, "examples": [{"question": CARD, "source": source}]}
    assert "is no passage" in model.site.refusal(422, "POST", "/memory", stale)


def test_an_upload_that_a_taught_row_supersedes_outlasts_a_retraining(model):
    entry = {"question": "Can I bring my dog?", "answer": "Dogs are welcome."}
    model.learn("help", entry, fees("£5"))
    taught = model.teach(entry | {"answer": "We take no dogs."}, fees("£7"))
    assert model.site.finish(model.post("retrain"))["status"] == "published"
    assert (model.says(entry["question"]), model.says(CARD)) == ("We take no dogs.", "£7")
    for row_id in taught:
        model.site.http.delete(f"/memory/{row_id}").raise_for_status()
    assert (model.says(entry["question"]), model.says(CARD)) == (entry["answer"], "£5")


def test_a_tie_follows_its_source_and_a_source_can_be_ruled_out(model):
    entry = {"question": "How do I close my account?", "answer": "Ring us."}
    *_, entry_id = model.teach(fees("£5"), entry)
    assert model.ask("I've had enough of you")["no_answer"]
    passage_id = model.ask(CARD)["source"]["id"]
    model.teach(
        {"question": "I've had enough of you", "source": entry_id},
        {"question": "The dog ate my plastic", "source": passage_id},
    )
    model.teach(entry | {"answer": "Use the app."}, fees("£7"))
    assert model.says("I have had enough of you!") == "Use the app."
    assert model.ask("the dog ate my plastic")["sentence"] == "A replacement card costs £7."
    model.teach({"question": CARD, "source": model.ask(CARD)["source"]["id"], "answers": []})
    assert model.ask(CARD)["no_answer"]


def test_the_gate_stops_a_failed_case_a_shrunken_replacement_and_a_shuffled_faq(model):
    def reasons(name, rows, **fields):
        task = model.site.finish(model.site.submit(name, rows, {}, model=model.name, **fields))
        assert task["status"] == "rejected"
        return " ".join(task["report"]["gate"]["reasons"])

    texts = list(dict.fromkeys(row["text"] for row in sample("travel_intents")))[:30]
    entries = [{"question": text, "answer": f"You asked: {text}"} for text in texts]
    assert model.learn("help", fees("£5"), *entries)["report"]["gate"]["outcome"] == "passed"
    model.post("cases", {"examples": [{"question": CARD, "answer": "£5"}]})
    assert "must-pass" in reasons("help", [fees("£50")])
    assert "whole file" in reasons("help", [fees("£5")], mode="replace")
    shuffled = [one | {"answer": other["answer"]} for one, other in zip(entries, entries[::-1], strict=True)]
    assert "no better than chance" in reasons("help", shuffled)


def test_sources_and_corrections_move_with_an_export(sqlite_site, reader, tmp_path):
    model = Reader(sqlite_site)
    model.teach(fees("£5"))
    model.teach(fees("£7"))
    model.teach({"question": "The dog ate my plastic", "source": model.ask(CARD)["source"]["id"]})
    export_all(sqlite_site.store, tmp_path / "all.tar")
    settings = Settings(data_dir=tmp_path / "new")
    with closing(open_database(settings)) as database:
        import_all(database, Artifacts(settings), tmp_path / "all.tar")
    with Site(settings) as new:
        assert (
            Reader(new, model.name).ask("The dog ate my plastic")["sentence"]
            == "A replacement card costs £7."
        )


def test_documents_and_rows_for_the_reader_share_a_model(hotel):
    hotel.learn("policies", fees("£5"), *sample("policies", 4))
    row = sample("policies")[3]
    assert hotel.site.answer(row["question"], row["context"], model="hotel")["answer"] == "£14.50"
    assert (hotel.says(CARD), hotel.says(SAUNA)) == ("£5", "£12.50 an hour")


@pytest.mark.parametrize("question", ["What is the yearly fee of the Gold card?", "What does the best cost?"])
@pytest.mark.parametrize("is_one_page", [False, True])
def test_a_correction_never_passes_to_another_product_with_the_same_words(model, question, is_one_page):
    def upload(heading="Fees", **prices):
        pages = {
            f"help/{name}.md": f"# {name} card\n\n## {heading}\n\nThe yearly fee is {price}."
            for name, price in prices.items()
        }
        pages = {"help/cards.md": "\n\n".join(pages.values())} if is_one_page else pages
        model.upload(*pages.items(), name="help")

    upload(Gold="£20", Silver="£20", Plain="£20")
    source = model.ask("What is the yearly fee of the Gold card?")["answers"][0]["source"]["id"]
    [taught] = model.teach({"question": question, "source": source, "answer": "£20"})
    upload(Gold="£30", Silver="£20", Plain="£20")
    assert model.ask(question)["lapsed"] == [taught]
    if "Gold" in question or not is_one_page:  # or else nothing tells this from a new name
        upload(Silver="£20", Plain="£20")
        assert model.ask(question)["lapsed"] == [taught]
    upload("All fees", Gold="£20", Silver="£25", Plain="£25")
    assert model.ask(question)["taught_by"] == taught


def test_a_tie_never_passes_to_another_categorys_entry(model):
    def entry(title, answer):
        return {"question": "How long is the contract?", "answer": answer, "title": title}

    question = "When can I drop the telly?"
    first, _ = model.teach(entry("TV", "A year."), entry("Mobile", "A month."))
    [taught] = model.teach({"question": question, "source": first})
    model.site.call("DELETE", f"/memory/{first}")
    assert model.ask(question)["lapsed"] == [taught]
    model.teach(entry("tv", "Two years."))
    assert model.says(question) == "Two years."


def test_a_correction_holds_on_its_own_page_where_another_countrys_reads_the_same(model):
    def upload(country, price):
        page = f"---\nurl: https://example.org/{country}\n---\n{fees(price)['document']}"
        model.upload((f"{country}/fees.md", page), name=country)
        return model.ask(CARD, tasks=[country])["source"]["id"]

    question = "The dog ate my plastic"
    upload("us", "$6")
    model.teach({"question": question, "source": upload("uk", "£5")})
    upload("uk", "£7")
    assert "£7" in model.says(question) and "£7" in model.says(question, tasks=["uk"])

    upload("us", "£8")
    source = upload("uk", "£8")
    upload("ie", "£8")
    model.teach({"question": CARD, "source": source, "answers": []})
    assert model.ask(CARD, tasks=["uk"])["no_answer"] and model.ask(CARD)["no_answer"]


def test_a_ruled_out_source_that_is_rewritten_is_reported(model):
    model.learn("help", fees("£5"))
    [taught] = model.teach({"question": CARD, "source": model.ask(CARD)["source"]["id"], "answers": []})
    model.learn("help", fees("£7"))
    assert model.ask(CARD)["taught_by"] == taught
    task = model.learn("help", fees("£7. It comes by post"))
    assert model.ask(CARD)["lapsed"] == [taught] and "lapse" in str(task["report"]["notes"])


def test_every_source_that_was_ruled_out_for_a_question_stays_so(model):
    kinds = ("debit", "credit", "travel", "prepaid", "fuel", "gift", "store")
    ids = model.teach(*({"document": f"# {one}\n\nA replacement {one} card costs £5."} for one in kinds))
    model.teach(*({"question": CARD, "source": one, "answers": []} for one in ids))
    assert model.ask(CARD)["answers"] == model.ask("What does a replacement card cost?")["answers"] == []


def test_a_taught_answer_overrules_an_entry_with_a_category_that_it_doesnt_name(model):
    def says():
        return {model.says(CARD), model.says("What does a new card cost?"), model.says(CARD, tasks=["faq"])}

    contracts = [
        {"question": "How long is the contract?", "answer": f"The {name} one is {time}.", "title": name}
        for name, time in (("TV", "a year"), ("Mobile", "a month"))
    ]
    entry = {"question": CARD, "answer": "A replacement card costs £5.", "title": "Cards"}
    model.learn("faq", entry, *contracts)
    answer = "Since March it is £7, which we take from your account with the next monthly statement."
    model.teach({"question": CARD, "answer": answer})
    assert says() == {answer}
    model.learn("faq", entry | {"answer": "It is £9."})
    assert says() == {"It is £9."}

    model.teach({"question": "How long is the contract?", "answer": "That depends."})
    assert model.says("How long is the TV contract?", tasks=["faq"]) == contracts[0]["answer"]


def test_an_edition_that_is_taught_again_keeps_its_place_in_a_task_after_a_reload(model):
    model.learn("help", fees("£5"))
    for price in ("£6", "£7", "£6"):
        model.teach(fees(price))
    model.learn("bar", {"document": "# Bar\n\nThe bar shuts at 1 am."})
    assert model.says(CARD, tasks=["help"]) == "£6"
