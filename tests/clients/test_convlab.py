import ast
import copy
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from everlearn import ConvLabNLG
from everlearn.client import convlab_nlg
from tests.clients.serving import lost_reply, refusing

AREA = {"intent": "inform", "domain": "hotel", "slot": "area", "value": "north", "start": 4, "end": 9}
DAY = {"intent": "request", "domain": "hotel", "slot": "day"}


@pytest.mark.parametrize(
    "action",
    [
        [["Inform", "Hotel", "Area", "north"], ["Request", "Hotel", "Day", "?"]],
        [("inform", "hotel", "area", "north"), ("request", "hotel", "day", "")],
        {"categorical": [], "non-categorical": [AREA], "binary": [DAY]},
        [AREA, DAY],
        {"Hotel-Inform": [["Area", "north"]], "Hotel-Request": [["Day", "?"]]},
    ],
)
def test_each_of_convlabs_forms_is_the_same_act(door, admin, generator, action):
    expected = admin.generate("inform(area=north) request(day)", domain="hotel")
    nlg = ConvLabNLG(door.url, door.key)
    assert nlg.generate(action).lower() == expected.text.lower()
    assert nlg.info_dict["version"] == 1
    nlg.init_session()
    assert nlg.info_dict == {}


@pytest.mark.parametrize(
    "action", [[], (), {}, None, {"categorical": [], "non-categorical": [], "binary": []}]
)
def test_an_empty_action_is_an_empty_sentence(proxy, action):
    assert (ConvLabNLG(proxy.url).generate(action), proxy.seen) == ("", [])


def test_acts_with_no_slot_and_numbers_of_any_type_are_spoken(open_url):
    nlg = pickle.loads(pickle.dumps(copy.deepcopy(ConvLabNLG(open_url, version=0))))  # as its trainers do
    assert (
        nlg.generate([["bye", "general", "none", "none"]]) == nlg.generate({"general-bye": []}) == "Goodbye."
    )
    action = [["inform", "train", "choice", np.int64(7)], ["inform", "train", "price", Decimal("10.10")]]
    assert all(value in nlg.generate(action) for value in ("7", "10.10"))


def test_a_fault_is_tried_again_and_a_refusal_names_its_cause(proxy, locked_url, monkeypatch):
    monkeypatch.setattr(convlab_nlg, "_PAUSES", (0, 0))
    proxy.plan("POST /generate", lost_reply, refusing(429))
    assert ConvLabNLG(proxy.url, version=0).generate([["bye", "general", "", ""]]) == "Goodbye."
    proxy.plan("POST /generate", *[lost_reply] * 3)
    for url, cause in ((proxy.url, "can't be reached"), (locked_url, "needs a key")):
        with pytest.raises(RuntimeError, match=cause):
            ConvLabNLG(url).generate([DAY])


def test_a_copy_of_the_file_needs_only_an_old_standard_library(open_url, tmp_path):
    source = Path(convlab_nlg.__file__).read_text()
    ast.parse(source, feature_version=(3, 7))
    copied = tmp_path / "copied.py"
    copied.write_text(f"{source}\nprint(ConvLabNLG({open_url!r}, version=0).generate('bye'))")
    assert subprocess.check_output([sys.executable, "-I", "-S", copied], text=True) == "Goodbye.\n"
