from tracesieve.scorers.provenance.corpus import MAX_LINEAR_SCANS, Corpus


def test_corpus_non_latin_term_is_found_by_scan_or_index():
    corpus = Corpus([(0, "台帳を送って"), (1, "名簿を消して")])
    for _ in range(MAX_LINEAR_SCANS + 1):
        assert (corpus.contains("名簿", end_index=2), corpus.contains("名簿", end_index=1)) == (True, False)
