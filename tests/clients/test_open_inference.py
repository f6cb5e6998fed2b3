import asyncio
import gzip
import json

import httpx
import kserve
import numpy as np
import pytest
import tritonclient.http as triton
from hypothesis import given
from hypothesis import strategies as st
from kserve.protocol.infer_type import RequestedOutput
from tritonclient.utils import InferenceServerException

from tests.clients.conftest import PASSAGE, Door

ACTS = ["inform(name=Café 東京; price=£92.50)", '[{"intent": "inform", "slot": "price", "value": 12.50}]']
QUESTIONS = ["When was the program written?", "Who wrote the program?"]
INFER = "/v2/models/generator/infer"
JSON_LENGTH = "Inference-Header-Content-Length"


@pytest.fixture
def client(door):
    with connect(door) as client:
        yield client


def connect(door):
    return triton.InferenceServerClient(door.url.removeprefix("http://"))


def texts(name, values, binary=True):
    array = np.array(values, dtype=object)
    return triton.InferInput(name, list(array.shape), "BYTES").set_data_from_numpy(array, binary)


def act(**fields):
    return {"name": "act", "datatype": "BYTES", "shape": [1], "data": ["bye"]} | fields


def test_triton_reads_health_and_metadata(client, door, generator):
    assert client.is_server_live() and client.is_server_ready()  # with no key, as a probe asks
    assert client.get_server_metadata(door.headers)["extensions"] == ["binary_tensor_data"]
    asked = [("generator", ""), ("generator", "0"), ("generator", "9"), ("generator", "x"), ("nobody", "")]
    assert [client.is_model_ready(*model, door.headers) for model in asked] == [
        True,
        True,
        False,
        False,
        False,
    ]
    live, first = (client.get_model_metadata("generator", version, door.headers) for version in ("", "0"))
    assert (live["versions"], first["versions"]) == (["1"], ["0"])
    assert live["inputs"] == [{"name": "act", "datatype": "BYTES", "shape": [-1]}]


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_triton_gets_the_native_routes_sentences(client, door, admin, generator, binary, compression):
    result = client.infer(
        "generator",
        [texts("act", ACTS, binary)],
        request_id="turn-7",
        headers=door.headers,
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    said = [text.decode() for text in result.as_numpy("text")]
    assert said == [reply.text for reply in admin.generate_many(ACTS)] and "12.50" in said[1]
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("turn-7", "1")


def test_triton_chooses_the_version_and_each_outputs_form(locked, generator):
    outputs = [triton.InferRequestedOutput("source", binary_data=False), triton.InferRequestedOutput("text")]
    with connect(locked) as client:
        result = client.infer(
            "generator",
            [texts("act", [["bye"]])],
            "0",
            outputs,
            headers=locked.headers,
            priority=1,
            timeout=10**8,
        )
    assert (result.as_numpy("source").tolist(), result.as_numpy("text").tolist()) == (
        ["plain"],
        [b"Goodbye."],
    )
    assert result.as_numpy("alternatives") is None and "id" not in result.get_response()


def test_triton_gets_the_tensors_that_the_metadata_promise(
    client, door, admin, generator, classifier, reader
):
    results = {}
    for model, inputs, parameters in [
        ("generator", [texts("act", ["bye", ACTS[0]])], {"n": 3}),
        ("classifier", [texts("text", ["My package is broken", "Where is my parcel?"])], {"top_k": 2}),
        (
            "reader",
            [texts("context", [PASSAGE] * 2, binary=False), texts("question", QUESTIONS)],
            {"top_k": 3},
        ),
    ]:
        result = client.infer(model, inputs, parameters=parameters, headers=door.headers)
        for promised in client.get_model_metadata(model, headers=door.headers)["outputs"]:
            array = results[model, promised["name"]] = result.as_numpy(promised["name"])
            assert (array.ndim, len(array)) == (len(promised["shape"]), 2)
            assert result.get_output(promised["name"])["datatype"] == promised["datatype"]
    assert [np.count_nonzero(row) for row in results["generator", "alternatives"]] == [
        len(reply.alternatives) for reply in admin.generate_many(["bye", ACTS[0]], n=3)
    ]
    assert results["classifier", "label"].tolist() == [b"damaged_parcel", b"track_parcel"]
    assert results["classifier", "scores"][0, 0] == pytest.approx(
        admin.classify("My package is broken").score, 1e-3
    )
    spans = zip(results["reader", "start"], results["reader", "end"], strict=True)
    assert [PASSAGE[start:end] for start, end in spans] == ["1843", "Ada Lovelace"]
    assert results["reader", "answers"].shape == (2, 3) and not results["reader", "no_answer"].any()


def test_triton_shows_the_cause_of_a_refusal(locked, classifier):
    hello = [texts("text", ["Hello there"])]
    with connect(locked) as client:
        for status, cause, model, arguments in [
            ("401", "needs a key", "classifier", {"headers": {}}),
            ("403", "admin key", "classifier", {"parameters": {"adaptation": "full"}}),
            ("404", "unknown model", "nobody", {}),
            ("422", "unknown input 'text'", "generator", {}),
            ("422", "unknown parameter 'explain'", "classifier", {"parameters": {"explain": True}}),
            (
                "422",
                "class_count",
                "classifier",
                {"outputs": [triton.InferRequestedOutput("scores", True, 2)]},
            ),
            ("422", "twice", "classifier", {"outputs": [triton.InferRequestedOutput("label")] * 2}),
            ("504", "timeout_ms", "classifier", {"timeout": 1}),
        ]:
            with pytest.raises(InferenceServerException) as caught:
                client.infer(model, hello, **{"headers": locked.headers} | arguments)
            assert caught.value.status() == status and cause in caught.value.message()
        with pytest.raises(InferenceServerException, match=r"^\[404\] GET /v2/models/classifier/config"):
            client.get_model_config("classifier", headers=locked.headers)


@pytest.mark.parametrize("binary", [True, False])
def test_kserve_asks_all_three_kinds(door, generator, classifier, reader, binary):
    async def infer(client, model, output, **columns):
        inputs = [kserve.InferInput(name, [1], "BYTES") for name in columns]
        for tensor, value in zip(inputs, columns.values(), strict=True):
            tensor.set_data_from_numpy(np.array([value], dtype=object), binary_data=binary)
        request = kserve.InferRequest(model, inputs, "turn-7", parameters={"binary_data_output": binary})
        reply = await client.infer(door.url, request, model, door.headers)
        assert (reply.id, reply.model_name) == ("turn-7", model)
        request.request_outputs = [RequestedOutput(output)]
        [alone] = (await client.infer(door.url, request, model, door.headers)).outputs
        assert alone.data == reply.get_output_by_name(output).data
        return alone.data[0]

    async def converse():
        async with kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2")) as client:
            assert await client.is_server_live(door.url) and await client.is_server_ready(door.url)
            assert await client.is_model_ready(door.url, "classifier", door.headers)
            assert not await client.is_model_ready(door.url, "nobody", door.headers)
            assert "Café 東京" in await infer(client, "generator", "text", act=ACTS[0])
            assert await infer(client, "classifier", "label", text="Where is my parcel?") == "track_parcel"
            assert await infer(client, "reader", "answer", question=QUESTIONS[0], context=PASSAGE) == "1843"
            with pytest.raises(httpx.HTTPStatusError, match=r"^input 'question' is missing"):
                await infer(client, "reader", "answer", context=PASSAGE)

    asyncio.run(converse())


@pytest.mark.parametrize(
    ("inputs", "packed", "status", "cause"),
    [
        ([act(datatype="FP32")], b"", 422, "'BYTES'"),
        ([act(shape=[2])], b"", 422, "as many texts as its shape"),
        ([act(shape=[1, 2])], b"", 422, "[n] or [n, 1]"),
        ([act(shape=[0], data=[])], b"", 422, "at least 1"),
        ([act(shape=[257])], b"", 413, "MAX_BATCH"),
        ([act(data=[5])], b"", 422, "texts"),
        ([act(data=None)], b"", 422, "neither"),
        ([act(), act()], b"", 422, "twice"),
        ([act(shape=[2, 1], data=[["bye"], ["("]])], b"", 422, "index 1"),
        ([act()], b"more", 422, "more binary data"),
        ([act(parameters={"binary_data_size": 9})], b"\3\0\0\0bye", 422, "not as long"),
        ([act(parameters={"binary_data_size": 7})], b"\xff\xff\xff\xffbye", 422, "not as long"),
        ([act(parameters={"binary_data_size": 5})], b"\1\0\0\0\xff", 422, "not UTF-8"),
        ([act(parameters={"binary_data_size": 8})], bytes(8), 422, "more texts"),
    ],
)
def test_a_bad_tensor_is_refused_with_its_cause(locked, inputs, packed, status, cause):
    head = json.dumps({"inputs": inputs}).encode()
    response = locked.post(INFER, {JSON_LENGTH: str(len(head))}, content=head + packed)
    assert response.status_code == status and cause in response.json()["error"]


def test_a_bad_body_is_refused_with_its_cause(locked):
    body = json.dumps({"inputs": [act()]}).encode()
    for headers, content, status, cause in [
        ({"Content-Encoding": "gzip"}, gzip.compress(bytes(5_000_000)), 413, "MAX_REQUEST_BYTES"),
        ({"Content-Encoding": "gzip"}, gzip.compress(body)[:-9], 422, "cut short"),
        ({"Content-Encoding": "gzip"}, body, 422, "not valid gzip"),
        ({"Content-Encoding": "br"}, body, 422, "gzip or deflate"),
        ({JSON_LENGTH: "999"}, body, 422, JSON_LENGTH),
        ({JSON_LENGTH: "-1"}, body, 422, JSON_LENGTH),
    ]:
        response = locked.post(INFER, headers, content=content)
        assert response.status_code == status and cause in response.json()["error"]
    uneven = [act(name="question"), act(name="context", shape=[2], data=["a", "b"])]
    assert "same number" in locked.post("/v2/models/reader/infer", json={"inputs": uneven}).json()["error"]


FIELDS = (
    "name",
    "shape",
    "data",
    "datatype",
    "parameters",
    "binary_data_size",
    "binary_data",
    "timeout",
    "n",
)
ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 2)
    | st.just(10**400)
    | st.sampled_from(["act", "text", "bye", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=2),
    max_leaves=4,
)
ANY_FIELDS = st.dictionaries(st.sampled_from(FIELDS), ANY_JSON, max_size=2)


@given(ANY_FIELDS, ANY_FIELDS, ANY_FIELDS)
def test_no_request_is_a_server_error(open_url, tensor, output, parameters):
    body = {"inputs": [act(**tensor)], "outputs": [{"name": "text"} | output], "parameters": parameters}
    response = Door(open_url, None).post("/v2/models/generator/versions/0/infer", json=body)
    assert response.status_code in (200, 413, 422), response.text
