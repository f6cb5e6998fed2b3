from datetime import UTC, datetime, timedelta

import pytest

from everlearn.core.errors import Outage
from everlearn.core.settings import Settings
from memory_store.artifacts.bucket import Bucket


def test_keys_are_listed_as_they_were_written(s3):
    bucket = Bucket("s3://listed/a/b", Settings(**s3.settings))
    assert list(bucket.keys("")) == []  # there is no such bucket yet
    for key in ("model-1/x.bin", "model-11/y.bin"):
        bucket.write(key, b"1")
    Bucket("s3://listed/a/bc", Settings(**s3.settings)).write("model-1/z.bin", b"1")
    assert list(dict(bucket.keys(""))) == ["model-1/x.bin", "model-11/y.bin"]
    [(key, written)] = bucket.keys("model-1/")
    assert (key, written.tzinfo) == ("model-1/x.bin", UTC)
    assert abs(datetime.now(UTC) - written) < timedelta(minutes=5)
    s3.stop()
    try:
        with pytest.raises(Outage, match="S3 can't be reached"):
            list(bucket.keys(""))
    finally:
        s3.start()
