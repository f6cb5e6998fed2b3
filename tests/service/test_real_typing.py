"""Slips of the keyboard, emoji, capitals, one-word messages and noise."""

import pytest

from everlearn.core.settings import Settings
from tests.harness import Site


def rows_of(**texts):
    return [{"text": text, "label": label} for label, line in texts.items() for text in line.split("|")]


CHAT = rows_of(
    greet="hello|hi|hey|good day|hi everyone|hello you|evening|hiya|ello|hai|heyy|helo|yoo|hey bot|hi hi",
    thank="thanks|thank you|thx|ta|cheers mate|thanks so much|that helped|most kind|grateful|thanks a bunch",
    bye="bye|goodbye|see you soon|cya|farewell|good night|bye for now|gotta go|till later|take care",
)
VOTES = rows_of(
    agree="yes|of course|fine by me|alright|do it|👍|👍 👍|✅|🙌",
    refuse="no|never|not that|leave it|no way|👎|❌|⛔|🙅",
)


@pytest.fixture(scope="module")
def site(tmp_path_factory, encoder):
    with Site(Settings(data_dir=tmp_path_factory.mktemp("typing"))) as site:
        site.learn("chat", CHAT, {}, model="chat")
        site.learn("votes", VOTES, {}, model="votes")
        yield site


@pytest.mark.parametrize(
    ("text", "label"),
    [("👎👎", "refuse"), ("👎🏽", "refuse"), ("❌❌❌", "refuse"), ("👍🏽", "agree"), ("✅️!", "agree")],
)
def test_emoji_are_told_apart(site, text, label):
    assert site.classify(text, model="votes")["label"] == label


def test_an_emoji_that_no_row_has_is_out_of_scope(site):
    assert site.classify("🦄", model="votes")["out_of_scope"]
    assert not site.classify("👎", model="votes")["out_of_scope"]


def test_a_file_of_nothing_but_emoji_is_learned(site):
    faces = {"happy": "😀😄😊🥳", "sad": "😢😭😞💔"}
    rows = [
        {"text": one + other, "label": label} for label, own in faces.items() for one in own for other in own
    ]
    site.learn("faces", rows, {}, model="faces")
    assert [site.classify(text, model="faces")["label"] for text in ("😭😭😭", "🥳")] == ["sad", "happy"]


@pytest.mark.parametrize("text", ["qwrtpsdf", "jkjkjk", "zz", "xcv bnm", "dfgdfg!!"])
def test_noise_is_out_of_scope_even_beside_stored_slang(site, text):
    assert site.classify(text, model="chat")["out_of_scope"]


@pytest.mark.parametrize(("text", "label"), [("HELLO!!", "greet"), ("heyyy", "greet"), ("thnaks", "thank")])
def test_a_mistyped_or_shouted_word_is_not_noise(site, text, label):
    reply = site.classify(text, model="chat")
    assert (reply["label"], reply["out_of_scope"]) == (label, False)


def test_a_slip_is_corrected_only_toward_words_that_are_still_stored(site):
    def score():
        ranking = site.classify("my pasport", model="chat", top_k=9, adaptation="none")["scores"]
        return {one["label"]: one["score"] for one in ranking}

    before = score()
    [taught] = site.post("/memory", {"examples": rows_of(bye="passport"), "model": "chat"})["ids"]
    assert score() != pytest.approx(before, abs=1e-3)
    site.call("DELETE", f"/memory/{taught}")
    assert score() == pytest.approx(before, abs=1e-4)


def test_the_reserved_label_raises_the_flag(site):
    others = rows_of(out_of_scope="tell me a joke|know any jokes?|say something funny|make me laugh")
    site.learn("own", CHAT + others, {}, model="own")
    replies = [site.classify(text, model="own") for text in ("tell me a joke", "tell me a funny joke", "hi")]
    assert [reply["out_of_scope"] for reply in replies] == [True, True, False]
