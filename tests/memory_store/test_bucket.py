import base64
import hashlib
import random
import re
import time

import boto3
import pytest

from everlearn.core.errors import Outage
from everlearn.core.settings import MIB, Settings
from memory_store.artifacts.bucket import Bucket

LARGE = random.Random(0).randbytes(40 * MIB)  # three parts


@pytest.fixture
def client(s3):
    return boto3.client(
        "s3",
        endpoint_url=s3.settings["s3_endpoint_url"],
        aws_access_key_id="test",
        aws_secret_access_key="test",
        region_name="us-east-1",
    )


class Link:
    """Counts what is sent to S3, and runs each fault when its count of bytes is reached."""

    def __init__(self):
        self.sent, self.faults = 0, {}

    def __call__(self, chunk):
        self.sent += len(chunk)
        for at in [at for at in self.faults if at <= self.sent]:
            self.faults.pop(at)()


@pytest.fixture
def link(s3, monkeypatch):
    monkeypatch.setattr(s3, "on_upload", link := Link())
    return link


def cut():
    raise ConnectionResetError


def test_keys_are_listed_as_they_were_written(s3):
    bucket = Bucket("s3://listed/a/b", Settings(**s3.settings))
    assert bucket.keys("") == []  # there is no such bucket yet
    for key in ("model-1/x.bin", "model-11/y.bin"):
        bucket.write(key, b"1")
    Bucket("s3://listed/a/bc", Settings(**s3.settings)).write("model-1/z.bin", b"1")
    assert bucket.keys("") == ["model-1/x.bin", "model-11/y.bin"]
    assert bucket.keys("model-1/") == ["model-1/x.bin"]
    s3.stop()
    try:
        with pytest.raises(Outage, match="S3 can't be reached"):
            bucket.keys("")
    finally:
        s3.start()


def test_a_stall_costs_no_resending_and_a_cut_costs_one_part(s3, link):
    bucket = Bucket("s3://slow", Settings(**s3.settings))
    link.faults = {MIB: lambda: time.sleep(4), 33 * MIB: cut}
    bucket.write("model-1/large.bin", LARGE)
    assert not link.faults and link.sent < len(LARGE) + 2 * MIB
    assert bucket.read("model-1/large.bin") == LARGE


def test_a_stored_file_is_not_sent_again_though_its_etag_is_no_md5(s3, link, client):
    bucket = Bucket("s3://once", Settings(**s3.settings))
    bucket.write("large.bin", LARGE)
    assert client.head_object(Bucket="once", Key="large.bin")["ETag"].endswith('-3"')
    link.sent = 0
    bucket.write("large.bin", LARGE)
    assert link.sent < 2_000


@pytest.mark.parametrize("size", [10, 17 * MIB])
def test_every_body_has_the_checksum_that_object_lock_wants(s3, client, monkeypatch, size):
    name, sent = f"locked-{size}", []
    client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    client.put_object_lock_configuration(
        Bucket=name, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    monkeypatch.setattr(s3, "on_upload", sent.append)
    bucket = Bucket(f"s3://{name}", Settings(**s3.settings))
    bucket.write("w.bin", LARGE[:size])
    assert bucket.read("w.bin") == LARGE[:size]
    found = re.findall(rb"Content-MD5: (\S+)", b"".join(sent))
    parts = [LARGE[:size][at : at + 16 * MIB] for at in range(0, size, 16 * MIB)]
    assert found == [base64.b64encode(hashlib.md5(part).digest()) for part in parts]


def test_a_killed_learners_parts_go_with_the_models_next_file_or_with_their_own(s3, client):
    def unfinished():
        return sorted(one["Key"] for one in client.list_multipart_uploads(Bucket="parts").get("Uploads", ()))

    client.create_bucket(Bucket="parts")
    for key in ("a/model-1/x.bin", "a/model-11/x.bin", "others/x.bin"):
        client.create_multipart_upload(Bucket="parts", Key=key)
    bucket = Bucket("s3://parts/a", Settings(**s3.settings))
    bucket.write("doctor", b"1")
    bucket.write("model-1/y.bin", b"1")
    assert unfinished() == ["a/model-11/x.bin", "others/x.bin"]
    bucket.delete("model-11/x.bin")
    assert unfinished() == ["others/x.bin"]
