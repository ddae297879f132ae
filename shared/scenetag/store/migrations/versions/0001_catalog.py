"""The catalog and its ledger. It spells every table out, so that it stays the same when `schema` changes."""

import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

from scenetag.store.schema.base import Id, Json, Uri
from scenetag.store.schema.vectors import HalfVector

revision = "0001"
down_revision = None


def upgrade() -> None:
    _ledger()
    _photos()
    _locations()
    _results()
    _search()
    _sources()
    op.execute(sa.table("catalog", sa.column("id")).insert().values(id=uuid.uuid4().hex))


def _ledger() -> None:
    op.create_table(
        "catalog",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("dispatcher", sa.Text),
        *_required(sa.Double, "dispatcher_until", default="0"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.Text, "key", "plan"),
        *_required(Json, "sources"),
        *_required(sa.Boolean, "clustered"),
        *_required(sa.Integer, "photo_bytes"),
        *_required(sa.Double, "started_time", "progress_time", "attended_until"),
        *_required(sa.Boolean, "listing", default=sa.true()),
        sa.Column("cursor", Uri),
        *_required(sa.Boolean, "cancelled", default=sa.false()),
        sa.Column("paused_reason", sa.Text),
        *_required(sa.Double, "paused_until", default="0"),
        *_required(sa.BigInteger, "pending", "done", "failed", "skipped", default="0"),
    )
    op.create_table(
        "batches",
        sa.Column("id", Id, primary_key=True),
        *_required(sa.Integer, "job_id", "size", "deaths"),
        *_required(sa.Boolean, "backfill"),
        *_required(sa.Double, "not_before", default="0"),
        *_optional(sa.Text, "token", "stage"),
        sa.Column("lease_until", sa.Double),
        sqlite_autoincrement=True,
    )
    _partial_index("batches_waiting", "batches", ["job_id", "backfill", "not_before", "id"], "token IS NULL")
    _partial_index("batches_in_flight", "batches", ["job_id"], "token IS NOT NULL")
    op.create_table(
        "work",
        _key("location_id", Id),
        _key("job_id", sa.Integer),
        sa.Column("batch_id", Id, index=True),
        sa.Column("failure", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "workers",
        _key("name", sa.Text),
        *_required(Json, "stages"),
        *_required(sa.Integer, "processes"),
        *_required(sa.Double, "alive_until"),
    )


def _photos() -> None:
    op.create_table(
        "photos",
        sa.Column("id", Id, primary_key=True),
        sa.Column("hash", sa.LargeBinary, nullable=False, unique=True),
        *_required(sa.Integer, "width", "height"),
        *_required(sa.Text, "format"),
        sa.Column("taken_at", sa.Text),
        sa.Column("taken_time", sa.BigInteger),
        *_optional(sa.Double, "latitude", "longitude"),
        *_required(sa.Boolean, "from_camera"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tombstones", _key("hash", sa.LargeBinary), *_required(sa.Boolean, "erased", default=sa.false())
    )
    op.create_table("duplicates", _key("photo_id", Id), sa.Column("group_id", Id, nullable=False, index=True))
    op.create_table(
        "representatives",
        _key("photo_id", Id),
        sa.Column("key", sa.BigInteger, nullable=False, index=True),
        *_required(sa.Integer, "width", "height"),
        *_required(sa.Text, "format"),
        *_required(sa.LargeBinary, "sketch"),
    )


def _locations() -> None:
    op.create_table(
        "locations",
        sa.Column("id", Id, primary_key=True),
        sa.Column("photo_id", Id, index=True),
        *_required(sa.Text, "state"),
        *_optional(sa.BigInteger, "taken_time", "posted_time", "date_time"),
        *_optional(sa.Double, "latitude", "longitude"),
        *_required(Uri, "uri"),
        sa.Column("uri_hash", sa.LargeBinary, nullable=False, unique=True),
        *_required(sa.Text, "version"),
        *_optional(sa.Text, "member", "reason"),
        sa.Column("export_taken_time", sa.BigInteger),
        *_optional(sa.Double, "export_latitude", "export_longitude"),
        sa.Column("caption", sa.Text),
        *_optional(Json, "albums", "fields"),
        sqlite_autoincrement=True,
    )
    uri, recency = sa.text("substr(uri, 1, 600)"), sa.text(f"coalesce(-date_time, {2**62})")
    op.create_index("locations_by_uri", "locations", [uri])
    _partial_index("locations_not_done", "locations", ["state"], "state != 'done'")
    _partial_index("locations_by_recency", "locations", [recency, uri, "photo_id"], "state = 'done'")
    _partial_index("locations_by_place", "locations", ["latitude", "longitude"], "latitude IS NOT NULL")


def _results() -> None:
    op.create_table(
        "models",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.Text, "name", "version"),
        *_required(sa.LargeBinary, "file"),
        sa.UniqueConstraint("name", "version"),
    )
    op.create_table(
        "tags",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.Text, "facet", "name"),
        sa.UniqueConstraint("facet", "name"),
    )
    op.create_table(
        "vocabularies", _key("model_id", sa.Integer), *_required(sa.Text, "model_name", "definitions")
    )
    op.create_table(
        "results",
        _key("photo_id", Id),
        _key("model_name", sa.Text),
        *_required(sa.Integer, "model_id"),
        *_required(sa.Text, "scores"),
        sa.Column("shares", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "corrections",
        _key("photo_id", Id),
        _key("tag_id", sa.Integer),
        *_required(sa.Boolean, "present"),
        sqlite_with_rowid=False,
    )


def _search() -> None:
    op.create_table(
        "photo_keys",
        _key("photo_id", Id),
        *_required(sa.Text().with_variant(postgresql.ARRAY(sa.Integer), "postgresql"), "keys"),
        *_required(sa.Text().with_variant(postgresql.ARRAY(sa.SmallInteger), "postgresql"), "scores"),
    )
    if op.get_bind().dialect.name == "sqlite":
        # SQLite's inverted index is its full-text module, with keys for words.
        op.execute(
            "CREATE VIRTUAL TABLE photo_keys_by_key USING fts5"
            "(keys, content='', detail=none, columnsize=0, tokenize=\"ascii tokenchars '-'\")"
        )
    else:
        # Every search reads the whole list of pending entries, so it is kept short (kB).
        op.execute(
            "CREATE INDEX photo_keys_by_key ON photo_keys USING gin (keys) "
            "WITH (gin_pending_list_limit = 512)"
        )
    op.create_table(
        "embeddings",
        _key("photo_id", Id),
        *_required(sa.LargeBinary().with_variant(HalfVector(), "postgresql"), "vector"),
    )
    op.create_table(
        "codes",
        sa.Column("serial", Id, primary_key=True),
        sa.Column("photo_id", Id, nullable=False, unique=True),
        *_required(sa.LargeBinary().with_variant(postgresql.BIT(768), "postgresql"), "code"),
        *_required(sa.Text, "profile"),
        sqlite_autoincrement=True,
    )


def _sources() -> None:
    op.create_table("mounts", _key("uri_hash", sa.LargeBinary), *_required(Uri, "uri"))
    op.create_table(
        "archives",
        _key("uri_hash", sa.LargeBinary),
        *_required(sa.Text, "stamp"),
        *_required(sa.BigInteger, "members"),
    )
    op.create_table(
        "notes",
        _key("key", sa.LargeBinary),
        _key("origin_hash", sa.LargeBinary),
        *_required(Uri, "origin"),
        *_required(sa.Text, "content"),
        *_required(sa.Double, "written_time"),
    )
    op.create_table(
        "note_links",
        _key("location_id", Id),
        _key("rank", sa.SmallInteger),
        *_required(sa.LargeBinary, "key"),
        *_required(sa.BigInteger, "name_hash"),
        sa.Index("note_links_by_key", "key", "name_hash"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "note_changes",
        sa.Column("id", Id, primary_key=True),
        *_required(sa.LargeBinary, "key"),
        sqlite_autoincrement=True,
    )


def _key(name: str, kind: Any) -> sa.Column:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str, default: Any = None) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False, server_default=default) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind) for name in names]


def _partial_index(name: str, table: str, columns: list[Any], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
