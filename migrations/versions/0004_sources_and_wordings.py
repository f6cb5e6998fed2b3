"""A model's default sources, and the wordings that it has served."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("models", sa.Column("sources", sa.JSON()))
    op.create_table(
        "wordings",
        sa.Column("model_id", ID, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("times", ID, nullable=False),
        sa.Column("served_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_wordings_model_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "digest", "source", name="pk_wordings"),
    )
