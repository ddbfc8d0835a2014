"""Typed access to the `documents` table, with one repository per entity.

Document kinds, key formats and field names are the stored format, and must not change. A `prepare_*` method returns
writes without applying them, so that `Store.commit_writes` can apply the writes of several repositories atomically.
"""
