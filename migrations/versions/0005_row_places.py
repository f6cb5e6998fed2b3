"""Where each row stood in its upload, and a hash by which rows with one text are found."""

import zlib

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("task_examples", sa.Column("position", sa.Integer()))
    op.add_column("task_examples", sa.Column("line", sa.Integer()))
    op.add_column("examples", sa.Column("text_hash", sa.BigInteger(), nullable=False, server_default="0"))
    _hash_texts(op.get_bind())
    op.create_index("ix_examples_model_id_text_hash", "examples", ["model_id", "text_hash"])


def _hash_texts(connection: sa.Connection) -> None:
    examples = sa.table("examples", sa.column("id"), sa.column("text"), sa.column("text_hash"))
    page = sa.select(examples.c.id, examples.c.text).order_by(examples.c.id).limit(5_000)
    update = sa.update(examples).where(examples.c.id == sa.bindparam("row_id"))
    last = 0
    while rows := connection.execute(page.where(examples.c.id > last)).all():
        hashes = [
            {"row_id": row.id, "text_hash": zlib.crc32(row.text.rstrip(" ?？؟.!").encode())} for row in rows
        ]
        connection.execute(update, hashes)
        last = rows[-1].id
