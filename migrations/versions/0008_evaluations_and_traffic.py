"""Evaluations with their rows, and the counts of live replies."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_TEXTS = {
    "evaluations": ("name", "error"),
    "evaluation_rows": ("content", "text", "replies", "outcomes"),
}


def upgrade() -> None:
    op.create_table(
        "evaluations",
        sa.Column("id", Id, nullable=False),
        sa.Column("model_id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("against", sa.Integer()),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("row_counts", sa.JSON(), nullable=False),
        sa.Column("known_rows", sa.Integer(), nullable=False),
        sa.Column("asked", sa.Integer(), nullable=False),
        sa.Column("results", sa.JSON()),
        sa.Column("error", sa.Text()),
        sa.Column("idempotency_key", sa.Text()),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text()),
        sa.Column("lease_expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name="pk_evaluations"),
        _owned("evaluations", "model_id", "models.id"),
        sa.UniqueConstraint("model_id", "idempotency_key", name="uq_evaluations_model_id_idempotency_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_evaluations_status", "evaluations", ["status"])
    op.create_table(
        "evaluation_rows",
        sa.Column("id", Id, nullable=False),
        sa.Column("evaluation_id", Id, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("line", sa.Integer()),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("replies", sa.Text()),
        sa.Column("outcomes", sa.Text()),
        sa.Column("fails", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("change", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_evaluation_rows"),
        _owned("evaluation_rows", "evaluation_id", "evaluations.id"),
        sa.UniqueConstraint("evaluation_id", "position", name="uq_evaluation_rows_evaluation_id_position"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "traffic",
        sa.Column("model_id", Id, nullable=False),
        sa.Column("hour", sa.DateTime(timezone=True), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("measure", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("times", Id, nullable=False),
        sa.PrimaryKeyConstraint("model_id", "hour", "version", "measure", "name", name="pk_traffic"),
        _owned("traffic", "model_id", "models.id"),
    )
    if op.get_bind().dialect.name == "postgresql":  # the planner's samples would outlive their rows
        for table, columns in _TEXTS.items():
            op.execute(
                f"ALTER TABLE {table} " + ", ".join(f"ALTER {one} SET STATISTICS 0" for one in columns)
            )


def _owned(table: str, column: str, owner: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [owner], name=f"fk_{table}_{column}", ondelete="CASCADE")
