"""The trigram index on SearchText, in each database's own terms."""

from typing import Any

from django.db import migrations

CREATE = {
    "sqlite": [
        """CREATE VIRTUAL TABLE observatory_search USING fts5(
            folded, content='observatory_app_searchtext', content_rowid='turn_id', columnsize=0,
            tokenize='trigram case_sensitive 1')""",
        """CREATE TRIGGER observatory_search_insert AFTER INSERT ON observatory_app_searchtext BEGIN
            INSERT INTO observatory_search(rowid, folded) VALUES (new.turn_id, new.folded); END""",
        """CREATE TRIGGER observatory_search_delete AFTER DELETE ON observatory_app_searchtext BEGIN
            INSERT INTO observatory_search(observatory_search, rowid, folded) VALUES ('delete', old.turn_id, old.folded); END""",
        """CREATE TRIGGER observatory_search_update AFTER UPDATE ON observatory_app_searchtext BEGIN
            INSERT INTO observatory_search(observatory_search, rowid, folded) VALUES ('delete', old.turn_id, old.folded);
            INSERT INTO observatory_search(rowid, folded) VALUES (new.turn_id, new.folded); END""",
    ],
    "postgresql": [
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        # A short pending list: every search has to read all of it.
        """CREATE INDEX observatory_search ON observatory_app_searchtext
            USING gin (folded gin_trgm_ops) WITH (gin_pending_list_limit = 256)""",
    ],
}
DROP = {
    "sqlite": [
        "DROP TRIGGER observatory_search_insert",
        "DROP TRIGGER observatory_search_delete",
        "DROP TRIGGER observatory_search_update",
        "DROP TABLE observatory_search",
    ],
    "postgresql": ["DROP INDEX observatory_search"],
}


def create_index(apps: Any, schema_editor: Any) -> None:
    for statement in CREATE[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop_index(apps: Any, schema_editor: Any) -> None:
    for statement in DROP[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("observatory_app", "0001_initial")]
    operations = [migrations.RunPython(create_index, drop_index)]
