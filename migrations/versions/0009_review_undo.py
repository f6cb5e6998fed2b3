"""What it takes to undo a review action."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "review_undo",
        sa.Column("id", Id, nullable=False),
        sa.Column("model_id", Id, nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_review_undo"),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_review_undo_model_id", ondelete="CASCADE"
        ),
        sqlite_autoincrement=True,
    )
