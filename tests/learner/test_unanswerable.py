import random

import torch

from everlearn.core.examples import Row
from everlearn.qa.example import Answer, QaExample
from everlearn.qa.options import QaOptions
from everlearn.qa.prediction import read_alone
from everlearn.qa.reader import Reader
from learner.qa.unanswerable import largest_safe_bias, unanswerable_pairs
from learner.training import Domain, TrainingInput

THINGS = ["tea", "coffee", "soup", "cake", "bread", "juice", "milk", "pie", "salad", "wine", "beer", "cocoa"]


def priced(number, thing):
    context = f"The {thing} costs £{number + 20}. A large one costs £9."
    return QaExample(
        f"What does the {thing} cost?", context, (Answer(f"£{number + 20}", context.index("£")),)
    )


EXAMPLES = [priced(*pair) for pair in enumerate(THINGS)]


def test_made_pairs_lack_their_answers():
    answers = {one.question: one.answers[0].text for one in EXAMPLES}
    swapped, cut = unanswerable_pairs(EXAMPLES, random.Random(0))
    assert {pair.context for pair in cut} == {"A large one costs £9."}
    assert all(answers[pair.question] not in pair.context for pair in swapped)


def test_rows_that_all_have_answers_still_limit_the_bias(reader):
    def bias(**options):
        domain = Domain("menu", 12, [Row(at, one) for at, one in enumerate(EXAMPLES)], [], [])
        inputs = TrainingInput(
            [domain], QaOptions(**options), None, [], None, torch.device("cpu"), lambda _: None
        )
        return largest_safe_bias(inputs, Reader(reader))

    safe, read = bias(), read_alone(Reader(reader))
    margins = [
        read(pair, 0).null_margin
        for pairs in unanswerable_pairs(EXAMPLES, random.Random(0))
        for pair in pairs
    ]
    lost = {
        limit: sum(0 < margin < limit for margin in margins) for limit in (safe, bias(no_answer_loss=100))
    }
    assert lost[safe] <= 1 < max(lost.values())
