"""The redaction pipeline.

`engine` passes each field to `scanner`, which splits it with `json_shapes`, `json_tokenizer` or `chunker`,
and runs `text_analyzer` on each distinct value. The engine then applies `propagation` to each trace.
`pseudonyms` writes the replacements.
"""
