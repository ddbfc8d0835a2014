"""Checkpoints: the position of each worker in the change feed."""

from tracesieve.store.change_feed import ALL_TRACES, WorkerPartition
from tracesieve.store.connection.base import FIRST_SHARD_SETTINGS_SQL, Database
from tracesieve.store.documents import DocumentTable
from tracesieve.store.repositories.base import Repository

SCORING_CHECKPOINT_KIND = "checkpoint"

# The key is `worker_count/worker_index`. Everything before the slowest worker of any complete set of workers has been
# processed, regardless of how many workers there are now.
_GLOBAL_POSITION_SQL = f"""
SELECT max(slowest_ns) AS position_ns FROM (
    SELECT toUInt32OrZero(splitByChar('/', key)[1]) AS worker_count, min(toUInt64OrZero(body)) AS slowest_ns
    FROM documents FINAL WHERE kind = {{kind:String}} GROUP BY worker_count HAVING count() = worker_count
    {FIRST_SHARD_SETTINGS_SQL})"""


class Checkpoint:
    """The time before which a worker has processed its whole partition. It survives a change of the worker count."""

    def __init__(self, database: Database, kind: str, partition: WorkerPartition = ALL_TRACES) -> None:
        self._database = database
        self._documents = DocumentTable(database)
        self._kind = kind
        self._key = f"{partition.worker_count}/{partition.worker_index}"

    def read_position_ns(self) -> int:
        """Return the time from which this worker resumes, or 0 if there is no checkpoint."""
        saved_position_ns = self._documents.get_document(self._kind, self._key, int) or 0
        return max(saved_position_ns, self.read_global_position_ns())

    def read_global_position_ns(self) -> int:
        """Return the time before which all partitions have been processed."""
        return int(self._database.query_rows(dict, _GLOBAL_POSITION_SQL, kind=self._kind)[0]["position_ns"])

    def save_position(self, position_ns: int) -> None:
        self._documents.put_document(self._kind, self._key, position_ns)


class CheckpointRepository(Repository):
    def open_scoring_checkpoint(self, partition: WorkerPartition = ALL_TRACES) -> Checkpoint:
        return Checkpoint(self._database, SCORING_CHECKPOINT_KIND, partition)

    def open_forwarding_checkpoint(
        self, destination_name: str, feed: str, partition: WorkerPartition = ALL_TRACES
    ) -> Checkpoint:
        """Return the checkpoint of one forwarding destination's `feed`, which is "records", "held" or "scores"."""
        return Checkpoint(self._database, f"forwarded/{destination_name}/{feed}", partition)
