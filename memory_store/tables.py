"""The SQL schema. A change here needs a revision in `migrations/`; a test compares the two."""

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite counts up only a column whose type is INTEGER to the letter.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(name: str, target: str, primary_key: bool = False) -> sa.Column[int]:
    return sa.Column(
        name, Id, sa.ForeignKey(target, ondelete="CASCADE"), nullable=False, primary_key=primary_key
    )


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _of_version() -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["model_id", "version"], ["versions.model_id", "versions.number"], ondelete="CASCADE"
    )


models = sa.Table(
    "models",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("live_version", sa.Integer, nullable=False),
    sa.Column("last_version", sa.Integer, nullable=False),
    sa.Column("memory_revision", Id, nullable=False),
    sa.Column("sources", sa.JSON),
    sa.Column("erased_at", sa.DateTime(timezone=True)),  # no request from before it enters the review queue
    sqlite_autoincrement=True,
)

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _owner("model_id", "models.id"),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("mode", sa.Text, nullable=False),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("progress", sa.JSON, nullable=False),
    sa.Column("row_counts", sa.JSON, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("retired", sa.Boolean, nullable=False),
    sa.Column("idempotency_key", sa.Text, unique=True),
    sa.Column("fingerprint", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("lease_token", sa.Text),
    sa.Column("lease_expires_at", sa.DateTime(timezone=True)),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("finished_at", sa.DateTime(timezone=True)),
    _flag("stage"),
    _flag("purge"),  # whether its version, once live, prunes all before it
    sa.Index(None, "status"),
    sa.Index(None, "model_id"),
    sqlite_autoincrement=True,
)

# A model holds each distinct row once, however many tasks bring it.
examples = sa.Table(
    "examples",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _owner("model_id", "models.id"),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("label", sa.Text),
    sa.Column("held_out", sa.Boolean, nullable=False),
    sa.Column("taught_at", Id),
    _flag("must_pass"),
    sa.Column("text_hash", sa.BigInteger, nullable=False, server_default="0"),  # a text is too long to index
    sa.Index(None, "model_id", "text_hash"),
    sa.Index(None, "model_id", "taught_at"),
    sa.UniqueConstraint("model_id", "digest"),
    sqlite_autoincrement=True,
)

task_examples = sa.Table(
    "task_examples",
    metadata,
    _owner("task_id", "tasks.id", primary_key=True),
    _owner("example_id", "examples.id", primary_key=True),
    sa.Column("position", sa.Integer),  # among the upload's rows. Null for those that release 0.1.0 stored
    sa.Column("line", sa.Integer),
    sa.Index(None, "example_id"),
)

versions = sa.Table(
    "versions",
    metadata,
    _owner("model_id", "models.id", primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("parent", sa.Integer, nullable=False),
    _owner("task_id", "tasks.id"),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("files", sa.JSON, nullable=False),
    sa.Column("report", sa.JSON, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    _flag("pruned"),
    sa.Column("last_example", Id),  # no row with a higher id was there to train on. Null if not known
    sa.UniqueConstraint("task_id"),  # a task is published once, whatever happens to its learners
)

# The tasks whose rows are in use while a version is live.
version_tasks = sa.Table(
    "version_tasks",
    metadata,
    sa.Column("model_id", Id, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    _owner("task_id", "tasks.id", primary_key=True),
    _of_version(),
)

exemplars = sa.Table(
    "exemplars",
    metadata,
    sa.Column("model_id", Id, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    _owner("example_id", "examples.id"),
    sa.Column("domain", sa.Text, nullable=False),
    sa.Column("priority", sa.Double, nullable=False),
    _of_version(),
    sa.Index(None, "example_id", "version"),
)

vectors = sa.Table(
    "vectors",
    metadata,
    _owner("example_id", "examples.id", primary_key=True),
    sa.Column("encoder", sa.Text, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# Revisions are counted under the model's lock, so they commit in order, as a sequence's numbers need not.
memory_changes = sa.Table(
    "memory_changes",
    metadata,
    _owner("model_id", "models.id"),
    sa.Column("revision", Id, nullable=False),
    sa.Column("example_id", Id),  # null where any row may have changed
    sa.Index(None, "model_id", "revision"),
)

label_changes = sa.Table(
    "label_changes",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _owner("model_id", "models.id"),
    sa.Column("last_version", sa.Integer, nullable=False),  # the newest that was trained before it
    sa.Column("old", sa.Text, nullable=False),
    sa.Column("new", sa.Text, nullable=False),
)

# Uncertain requests that wait for an operator. A text is held once, whatever its case and spacing.
review_queue = sa.Table(
    "doubts",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _owner("model_id", "models.id"),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("content", sa.JSON, nullable=False),
    sa.Column("times", Id, nullable=False),
    sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False),
    sa.UniqueConstraint("model_id", "digest"),
    sqlite_autoincrement=True,
)

# The requests that a review action took from the queue, and the rows that it taught.
review_undo = sa.Table(
    "review_undo",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _owner("model_id", "models.id"),
    sa.Column("content", sa.JSON, nullable=False),
    sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
    sqlite_autoincrement=True,
)

# What a generation model has served, with no quoted value.
wordings = sa.Table(
    "wordings",
    metadata,
    _owner("model_id", "models.id", primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("content", sa.JSON, nullable=False),
    sa.Column("times", Id, nullable=False),
    sa.Column("served_at", sa.DateTime(timezone=True), nullable=False),
)

# A server works on an unfinished one under a lease. `results` holds no row's text.
evaluations = sa.Table(
    "evaluations",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _owner("model_id", "models.id"),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("against", sa.Integer),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("row_counts", sa.JSON, nullable=False),
    sa.Column("known_rows", sa.Integer, nullable=False),
    sa.Column("asked", sa.Integer, nullable=False),
    sa.Column("results", sa.JSON),
    sa.Column("error", sa.Text),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("lease_token", sa.Text),
    sa.Column("lease_expires_at", sa.DateTime(timezone=True), nullable=False),  # or since when it waits
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("finished_at", sa.DateTime(timezone=True)),
    sa.Index(None, "status"),
    sa.UniqueConstraint("model_id", "idempotency_key"),
    sqlite_autoincrement=True,
)

evaluation_rows = sa.Table(
    "evaluation_rows",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _owner("evaluation_id", "evaluations.id"),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("line", sa.Integer),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("replies", sa.Text),  # JSON, from when the row is asked until all rows are judged
    sa.Column("outcomes", sa.Text),  # JSON, from then on
    _flag("fails"),
    sa.Column("change", sa.Text),
    sa.UniqueConstraint("evaluation_id", "position"),
    sqlite_autoincrement=True,
)

traffic = sa.Table(
    "traffic",
    metadata,
    _owner("model_id", "models.id", primary_key=True),
    sa.Column("hour", sa.DateTime(timezone=True), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("measure", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("times", Id, nullable=False),
)

# Rows were forgotten that weights had been trained on. It is kept only as long as such weights are.
erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _owner("model_id", "models.id"),
    sa.Column("last_task", Id, nullable=False),  # the last that may have read them
    sa.Column("phrase_hash", sa.Integer),
    sa.Column("fingerprints", sa.JSON, nullable=False),  # by which a network's sentences are refused
    sqlite_autoincrement=True,
)

# Models whose folders may have files that no version holds. A deleted model's entry outlives it.
unswept = sa.Table(
    "unswept",
    metadata,
    sa.Column("model_id", Id, primary_key=True, autoincrement=False),
    sa.Column("since", sa.DateTime(timezone=True), nullable=False),
    sa.Column("files", sa.JSON),  # those of each version, once the model is deleted
)

# One row, which an export carries along. Files in the artifact store are claimed with it.
installation = sa.Table("installation", metadata, sa.Column("token", sa.Text, primary_key=True))

# The running servers. Each counts how often it was asked to catch up with SQL, and how often it has.
replicas = sa.Table(
    "replicas",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("asked", Id, nullable=False),
    sa.Column("answered", Id, nullable=False),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # the start of the digest
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("models", sa.JSON),  # their names, or null for all
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
)
