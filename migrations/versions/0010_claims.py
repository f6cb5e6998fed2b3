"""The token under which an installation claims its files, and the files of deleted models."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    installation = op.create_table(
        "installation",
        sa.Column("token", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("token", name="pk_installation"),
    )
    op.execute(installation.insert().values(token=uuid.uuid4().hex))
    op.add_column("unswept", sa.Column("files", sa.JSON()))
