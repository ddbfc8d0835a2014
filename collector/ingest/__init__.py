"""The path from a request body to its acknowledgement. Start reading at `pipeline`.

1. `admission` bounds the memory that in-flight requests use.
2. `request_queue` assigns requests to worker processes, and `batch_processor` passes them there in groups.
3. In a worker, `request_converter` decodes them, and `record_builder` produces the redacted store records, using
   `value_table` and `message_splitter`.
4. `dedup_cache` drops the texts that are already stored.
5. `group_commit` writes the records of several requests in one insert.
"""

from tracesieve.collector.ingest.pipeline import IngestPipeline
from tracesieve.collector.ingest.request_converter import IngestResult

__all__ = ["IngestPipeline", "IngestResult"]
