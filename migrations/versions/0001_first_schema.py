"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("live_version", sa.Integer(), nullable=False),
        sa.Column("last_version", sa.Integer(), nullable=False),
        sa.Column("memory_revision", ID, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sa.UniqueConstraint("name", name="uq_models_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "examples",
        sa.Column("id", ID, nullable=False),
        sa.Column("model_id", ID, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("held_out", sa.Boolean(), nullable=False),
        sa.Column("taught_at", ID, nullable=True),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_examples_model_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_examples"),
        sa.UniqueConstraint("model_id", "digest", name="uq_examples_model_id_digest"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_examples_model_id_taught_at", "examples", ["model_id", "taught_at"])
    op.create_table(
        "memory_changes",
        sa.Column("model_id", ID, nullable=False),
        sa.Column("revision", ID, nullable=False),
        sa.Column("example_id", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_memory_changes_model_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_memory_changes_model_id_revision", "memory_changes", ["model_id", "revision"])
    op.create_table(
        "tasks",
        sa.Column("id", ID, nullable=False),
        sa.Column("model_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("progress", sa.JSON(), nullable=False),
        sa.Column("row_counts", sa.JSON(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_tasks_model_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
        sa.UniqueConstraint("idempotency_key", name="uq_tasks_idempotency_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tasks_model_id", "tasks", ["model_id"])
    op.create_index("ix_tasks_status", "tasks", ["status"])
    op.create_table(
        "task_examples",
        sa.Column("task_id", ID, nullable=False),
        sa.Column("example_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["example_id"], ["examples.id"], name="fk_task_examples_example_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name="fk_task_examples_task_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("task_id", "example_id", name="pk_task_examples"),
    )
    op.create_index("ix_task_examples_example_id", "task_examples", ["example_id"])
    op.create_table(
        "vectors",
        sa.Column("example_id", ID, nullable=False),
        sa.Column("encoder", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["example_id"], ["examples.id"], name="fk_vectors_example_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("example_id", "encoder", name="pk_vectors"),
    )
    op.create_table(
        "versions",
        sa.Column("model_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("parent", sa.Integer(), nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_versions_model_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name="fk_versions_task_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "number", name="pk_versions"),
        sa.UniqueConstraint("task_id", name="uq_versions_task_id"),
    )
    op.create_table(
        "exemplars",
        sa.Column("model_id", ID, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("example_id", ID, nullable=False),
        sa.Column("domain", sa.Text(), nullable=False),
        sa.Column("priority", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["example_id"], ["examples.id"], name="fk_exemplars_example_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["model_id", "version"],
            ["versions.model_id", "versions.number"],
            name="fk_exemplars_model_id_version",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_id", "version", "position", name="pk_exemplars"),
    )
    op.create_index("ix_exemplars_example_id_version", "exemplars", ["example_id", "version"])
    op.create_table(
        "version_tasks",
        sa.Column("model_id", ID, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id", "version"],
            ["versions.model_id", "versions.number"],
            name="fk_version_tasks_model_id_version",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name="fk_version_tasks_task_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "version", "task_id", name="pk_version_tasks"),
    )
