<!-- The server settings of embedded ClickHouse, whose defaults assume that it has a machine to itself. -->
<clickhouse>
  <!-- The default interval costs an idle server most of its CPU time. -->
  <memory_worker_period_ms>1000</memory_worker_period_ms>
  <!-- By default, each of these caches can grow to a gigabyte or more. -->
  <columns_cache_size>96000000</columns_cache_size>
  <mark_cache_size>128000000</mark_cache_size>
  <index_mark_cache_size>32000000</index_mark_cache_size>
  <text_index_header_cache_size>32000000</text_index_header_cache_size>
  <text_index_tokens_cache_size>32000000</text_index_tokens_cache_size>
  <text_index_postings_cache_size>64000000</text_index_postings_cache_size>
  <merge_tree>
    <!-- A merge holds one block of each of its parts in memory, and a row has several kilobytes. -->
    <merge_max_block_size>512</merge_max_block_size>
    <merge_max_block_size_bytes>1000000</merge_max_block_size_bytes>
  </merge_tree>
</clickhouse>
