"""Alembic's entry point. `memory_store.schema` passes in the connection, and owns its transaction."""

from alembic import context

from memory_store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True
)
context.run_migrations()
