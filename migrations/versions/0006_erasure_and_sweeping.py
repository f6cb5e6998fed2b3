"""What erasure needs to reach weights and replicas, and which models' files wait to be swept."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("models", sa.Column("erased_at", sa.DateTime(timezone=True)))
    op.add_column("tasks", sa.Column("purge", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("versions", sa.Column("last_example", Id))
    op.create_table(
        "erasures",
        sa.Column("id", Id, nullable=False),
        sa.Column("model_id", Id, nullable=False),
        sa.Column("last_task", Id, nullable=False),
        sa.Column("phrase_hash", sa.Integer()),
        sa.Column("fingerprints", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_erasures"),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_erasures_model_id", ondelete="CASCADE"),
        sqlite_autoincrement=True,
    )
    unswept = op.create_table(
        "unswept",
        sa.Column("model_id", Id, nullable=False, autoincrement=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("model_id", name="pk_unswept"),
    )
    models = sa.table("models", sa.column("id"))  # for what earlier releases left
    op.execute(unswept.insert().from_select(["model_id", "since"], sa.select(models.c.id, sa.func.now())))
    op.create_table(
        "replicas",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("asked", Id, nullable=False),
        sa.Column("answered", Id, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_replicas"),
    )
    if op.get_bind().dialect.name == "postgresql":
        _keep_text_out_of_statistics()


def _keep_text_out_of_statistics() -> None:
    """The planner's samples outlive their rows. Setting a column's own type drops them, with no rewrite."""
    for table, column in (("examples", "content"), ("examples", "text"), ("tasks", "error")):
        op.execute(f"ALTER TABLE {table} ALTER {column} TYPE text, ALTER {column} SET STATISTICS 0")
