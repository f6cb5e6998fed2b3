"""Files in S3, or in any server that speaks it."""

import base64
import hashlib
import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from everlearn.core.errors import DamagedArtifact, InvalidInput, Outage, Unavailable
from everlearn.core.settings import MIB, Settings

log = logging.getLogger(__name__)

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
# A part damaged on the way, and an upload that another learner has aborted, succeed when sent again.
_TRANSIENT_CODES = ("RequestTimeout", "BadDigest", "NoSuchUpload")
_PART_BYTES = 16 * MIB  # boto3 makes them larger if there would be too many
_STALL_SECONDS = 60
_TRIES_PER_PART = 4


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
            request_checksum_calculation="when_required",  # which not every S3 server knows; we send MD5
            response_checksum_validation="when_required",
        )
        # urllib3 sends a body under the connect timeout. A part that fails is sent again, and not the file.
        patient = Config(
            connect_timeout=_STALL_SECONDS,
            read_timeout=_STALL_SECONDS,
            retries={"mode": "standard", "total_max_attempts": _TRIES_PER_PART},
        )
        secret = settings.s3_secret_access_key
        try:
            connect = partial(
                boto3.Session().client,
                "s3",
                endpoint_url=settings.s3_endpoint_url,
                aws_access_key_id=settings.s3_access_key_id,
                aws_secret_access_key=secret.get_secret_value() if secret else None,
                region_name=settings.s3_region,
            )
            self._client, self._sender = connect(config=config), connect(config=config.merge(patient))
        except Exception as error:
            raise InvalidInput(f"the EVERLEARN_S3 settings can't be used: {error}") from None
        for operation in ("PutObject", "UploadPart"):
            self._sender.meta.events.register(f"before-parameter-build.s3.{operation}", _add_md5)
        self._has_warned = False

    def write(self, key: str, content: bytes) -> None:
        """Writes a file durably, and whole or not at all. It mends a damaged file of that name."""
        errors = self._client.exceptions
        # An ETag is no checksum of a file that was sent in parts, or that KMS encrypts.
        checksum = hashlib.sha256(content).hexdigest()
        with self._reporting(key):
            with suppress(errors.ClientError):
                stored = self._client.head_object(**self._place(key))
                metadata = {name.lower(): value for name, value in stored["Metadata"].items()}
                if (metadata.get("sha256"), stored["ContentLength"]) == (checksum, len(content)):
                    return
            try:
                self._send(key, content, checksum)
            except errors.NoSuchBucket:
                self._create()
                self._send(key, content, checksum)
            # A model's tasks run in order, so any other upload here is dead. Another installation retries.
            self._abort_uploads(_folder_of(key) or key)

    def read(self, key: str) -> bytes:
        errors = self._client.exceptions
        with self._reporting(key):
            try:
                content: bytes = self._client.get_object(**self._place(key))["Body"].read()
            except errors.NoSuchKey:
                folder = _folder_of(key)
                if next(self._listing(folder), None):
                    raise DamagedArtifact(f"can't read {self.describe(key)}: it is missing") from None
                place = self.describe(folder)
                raise Unavailable(f"{place} is empty; is EVERLEARN_ARTIFACTS_URL right?") from None
        return content

    def delete(self, key: str) -> None:
        with self._reporting(key), suppress(self._client.exceptions.NoSuchBucket):
            self._client.delete_object(**self._place(key))
            self._abort_uploads(key)

    def keys(self, prefix: str) -> list[str]:
        """Lists the keys below the prefix."""
        with self._reporting(prefix), suppress(self._client.exceptions.NoSuchBucket):
            return list(self._listing(prefix))
        return []

    def describe(self, key: str) -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def _send(self, key: str, content: bytes, checksum: str) -> None:
        from boto3.s3.transfer import TransferConfig

        in_parts = TransferConfig(
            multipart_threshold=_PART_BYTES,
            multipart_chunksize=_PART_BYTES,
            use_threads=False,
            preferred_transfer_client="classic",  # the other has its own timeouts, and sends no MD5
        )
        extras = {"Metadata": {"sha256": checksum}}
        self._sender.upload_fileobj(
            io.BytesIO(content), **self._place(key), ExtraArgs=extras, Config=in_parts
        )

    def _abort_uploads(self, prefix: str) -> None:
        """Deletes the parts that killed learners left. S3 charges for them, and lists them as no file."""
        errors = self._client.exceptions
        listing = self._client.get_paginator("list_multipart_uploads")
        try:
            for page in listing.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                for upload in page.get("Uploads", ()):
                    with suppress(errors.NoSuchUpload):
                        self._client.abort_multipart_upload(
                            Bucket=self._bucket, Key=upload["Key"], UploadId=upload["UploadId"]
                        )
        except errors.ClientError as error:
            if not self._has_warned:
                log.warning("unfinished uploads can't be deleted from %s: %s", self.describe(""), error)
            self._has_warned = True

    def _listing(self, prefix: str) -> Iterator[str]:
        listing = self._client.get_paginator("list_objects_v2")
        for page in listing.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
            for found in page.get("Contents", ()):
                yield found["Key"].removeprefix(self._prefix)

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
            code = error.response["Error"].get("Code")
            is_transient = status in _TRANSIENT_STATUSES or code in _TRANSIENT_CODES
            failure = Outage if is_transient else Unavailable
            raise failure(f"S3 refused {self.describe(key)}: {error}") from None
        except exceptions.BotoCoreError as error:
            raise Unavailable(f"S3 can't be used for {self.describe(key)}: {error}") from None


def _folder_of(key: str) -> str:
    return "".join(key.rpartition("/")[:2])


def _add_md5(params: dict[str, Any], **_: Any) -> None:
    """Has S3 check the body. Object Lock wants a checksum, and every S3 server knows this one."""
    digest = hashlib.md5(params["Body"].read(), usedforsecurity=False).digest()
    params["Body"].seek(0)
    params["ContentMD5"] = base64.b64encode(digest).decode()
