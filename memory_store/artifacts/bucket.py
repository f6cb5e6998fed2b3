"""Files in S3, or in any server that speaks it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

from everlearn.core.errors import DamagedArtifact, InvalidInput, Outage, Unavailable
from everlearn.core.settings import Settings

_TRANSIENT = (408, 429, 500, 502, 503, 504)


class Bucket:
    def __init__(self, url: str, settings: Settings) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise Unavailable("S3 needs a driver: run `pip install boto3`") from None
        self._bucket, path = urlsplit(url)[1:3]
        self._prefix = f"{path.strip('/')}/".lstrip("/")
        config = Config(
            connect_timeout=3,
            read_timeout=30,
            retries={"mode": "standard", "total_max_attempts": 1},  # the learner and the server try again
            request_checksum_calculation="when_required",  # which not every S3 server knows; we check our own
            response_checksum_validation="when_required",
        )
        secret = settings.s3_secret_access_key
        try:
            self._client = boto3.Session().client(
                "s3",
                endpoint_url=settings.s3_endpoint_url,
                aws_access_key_id=settings.s3_access_key_id,
                aws_secret_access_key=secret.get_secret_value() if secret else None,
                region_name=settings.s3_region,
                config=config,
            )
        except Exception as error:
            raise InvalidInput(f"the EVERLEARN_S3 settings can't be used: {error}") from None

    def write(self, key: str, content: bytes) -> None:
        """Writes a file durably, and whole or not at all. It mends a damaged file of that name."""
        place = self._place(key)
        errors = self._client.exceptions
        with self._reporting(key):
            with suppress(errors.ClientError):
                stored = self._client.head_object(**place)["ETag"].strip('"')
                if stored == hashlib.md5(content, usedforsecurity=False).hexdigest():
                    return
            try:
                self._client.put_object(Body=content, **place)
            except errors.NoSuchBucket:
                self._create()
                self._client.put_object(Body=content, **place)

    def read(self, key: str) -> bytes:
        errors = self._client.exceptions
        with self._reporting(key):
            try:
                content: bytes = self._client.get_object(**self._place(key))["Body"].read()
            except errors.NoSuchKey:
                folder = "".join(key.rpartition("/")[:2])
                if next(self._listing(folder), None):
                    raise DamagedArtifact(f"can't read {self.describe(key)}: it is missing") from None
                place = self.describe(folder)
                raise Unavailable(f"{place} is empty; is EVERLEARN_ARTIFACTS_URL right?") from None
        return content

    def delete(self, key: str) -> None:
        """Deletes a file. A key that ends in a slash deletes all below it."""
        with self._reporting(key), suppress(self._client.exceptions.NoSuchBucket):
            for found, _ in list(self._listing(key)):
                self._client.delete_object(**self._place(found))

    def keys(self, prefix: str) -> Iterator[tuple[str, datetime]]:
        """Yields each key below the prefix, and when its file was last written."""
        with self._reporting(prefix), suppress(self._client.exceptions.NoSuchBucket):
            yield from self._listing(prefix)

    def describe(self, key: str) -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def _listing(self, prefix: str) -> Iterator[tuple[str, datetime]]:
        listing = self._client.get_paginator("list_objects_v2")
        for page in listing.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
            for found in page.get("Contents", ()):
                yield found["Key"].removeprefix(self._prefix), found["LastModified"].astimezone(UTC)

    def _place(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _create(self) -> None:
        region = self._client.meta.region_name
        location = {"CreateBucketConfiguration": {"LocationConstraint": region}}
        elsewhere = {} if region in ("us-east-1", "aws-global") else location
        with suppress(self._client.exceptions.BucketAlreadyOwnedByYou):
            self._client.create_bucket(Bucket=self._bucket, **elsewhere)

    @contextmanager
    def _reporting(self, key: str) -> Iterator[None]:
        """Raises `Outage` for a failure that passes by itself, and `Unavailable` for any other."""
        from botocore import exceptions
        from urllib3.exceptions import SSLError

        try:
            yield
        except (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            exceptions.IncompleteReadError,
            exceptions.CredentialRetrievalError,
            SSLError,  # botocore lets it through while a body is read
        ) as error:
            raise Outage(f"S3 can't be reached for {self.describe(key)}: {type(error).__name__}") from None
        except exceptions.ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            is_transient = status in _TRANSIENT or error.response["Error"].get("Code") == "RequestTimeout"
            failure = Outage if is_transient else Unavailable
            raise failure(f"S3 refused {self.describe(key)}: {error}") from None
        except exceptions.BotoCoreError as error:
            raise Unavailable(f"S3 can't be used for {self.describe(key)}: {error}") from None
