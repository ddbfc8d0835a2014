import pytest

from tests.learning.factories import REQUESTS_BY_INTENT, RunStore
from tracesieve.learning.topics import job
from tracesieve.learning.topics.labels import find_label
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.store.erasure import count_rows, erase_traces
from tracesieve.store.queries.topics import get_titles
from tracesieve.store.retention import RetentionCutoffs, expire_runs

CONFIG = LearningConfig()
OUTLIER_REQUEST = "Explain photosynthesis in ferns"


@pytest.fixture
def runs(store, embedder, monkeypatch):
    monkeypatch.setattr(job, "FIT_INTERVAL_FACTOR", 0)
    return RunStore(store)


def run_job(runs):
    """Run a new job until it has seen a pause in the traffic."""
    topic_job = job.TopicJob(runs.store, CONFIG, runs.load_runs)
    for _ in range(4):
        topic_job.run_iteration()


def add_intents(runs, *intents):
    return {intent: runs.add_requests(REQUESTS_BY_INTENT[intent]) for intent in intents}


def get_labels(store):
    topics = store.topics.list_models()["shop"].topics
    titles = get_titles(store.database, [source for topic in topics for source in topic.label_sources])
    return {topic.id: find_label(topic, titles) for topic in topics}


def test_topic_job_english_and_japanese_requests_get_one_labelled_topic_per_intent(runs):
    trace_ids = add_intents(runs, *REQUESTS_BY_INTENT)
    run_job(runs)
    labels = get_labels(runs.store)
    assert len(labels) == len(trace_ids)
    for intent, intent_ids in trace_ids.items():
        (topic_id,) = set(runs.get_field("topic", intent_ids))
        assert labels[topic_id] in REQUESTS_BY_INTENT[intent]


def test_topic_job_new_intent_gets_new_topic_and_others_keep_their_ids(runs):
    old_ids = [trace_id for ids in add_intents(runs, "password", "hotel").values() for trace_id in ids]
    run_job(runs)
    old_topics = runs.get_field("topic", old_ids)
    new_ids = add_intents(runs, "delivery")["delivery"]
    run_job(runs)
    assert runs.get_field("topic", old_ids) == old_topics
    (new_topic,) = set(runs.get_field("topic", new_ids))
    assert new_topic not in (None, *old_topics)


def test_topic_job_full_sample_is_fitted_without_a_pause_and_not_again_for_growth(runs, monkeypatch):
    monkeypatch.setattr(job, "MAX_FITTED_RUNS", len(REQUESTS_BY_INTENT["password"]))
    add_intents(runs, "password")
    job.TopicJob(runs.store, CONFIG, runs.load_runs).run_iteration()
    model = runs.store.topics.list_models()["shop"]
    new_ids = add_intents(runs, "password")["password"]
    run_job(runs)
    assert runs.store.topics.list_models()["shop"].fitted_ns == model.fitted_ns
    assert None not in runs.get_field("topic", new_ids)


def test_topic_job_session_turns_share_topic_of_opening_request(runs):
    delivery_ids = add_intents(runs, "password", "delivery")["delivery"]
    turn_ids = runs.add_requests(["Hi!", "My package is late", "I forgot my password too"], session_id="chat")
    run_job(runs)
    assert set(runs.get_field("topic", turn_ids)) == set(runs.get_field("topic", delivery_ids))


def test_annotator_known_request_gets_topic_at_scoring_and_passes_it_to_later_turns(runs):
    password_ids = add_intents(runs, "password", "delivery")["password"]
    run_job(runs)
    turn_ids = runs.add_requests(["Reset the password for me"], CONFIG, "chat")
    turn_ids += runs.add_requests(["And where is my package?"], CONFIG, "chat")
    assert set(runs.get_field("topic", turn_ids)) == set(runs.get_field("topic", password_ids))


@pytest.mark.parametrize(("known_count", "has_topic"), [(1, False), (20, True)])
def test_annotator_outlier_gets_topic_only_if_too_rare_to_cause_fit(runs, known_count, has_topic):
    add_intents(runs, "password", "delivery")
    run_job(runs)
    trace_ids = runs.add_requests([OUTLIER_REQUEST, *["I forgot my password"] * known_count], CONFIG)
    assert (runs.get_field("topic", trace_ids[:1]) != [None]) == has_topic


@pytest.mark.parametrize(("busy_poll_seconds", "has_topic"), [(3600, False), (0, True)])
def test_topic_job_during_traffic_assigns_after_busy_interval_or_in_pause(
    runs, monkeypatch, busy_poll_seconds, has_topic
):
    monkeypatch.setattr(job, "BUSY_POLL_SECONDS", busy_poll_seconds)
    add_intents(runs, "password", "delivery")
    run_job(runs)
    topic_job = job.TopicJob(runs.store, CONFIG, runs.load_runs)
    for _ in range(2):
        trace_ids = runs.add_requests([OUTLIER_REQUEST], CONFIG)
        topic_job.run_iteration()
    assert all(runs.get_field("topic", trace_ids)) == has_topic
    topic_job.run_iteration()
    assert all(runs.get_field("topic", trace_ids))


def test_topic_job_summary_without_title_gets_title_and_topic(runs):
    trace_ids = runs.add_requests(["Hello! I forgot my password"], title=None)
    run_job(runs)
    assert runs.get_field("title", trace_ids) == ["I forgot my password"]
    assert all(runs.get_field("topic", trace_ids))


def test_topic_job_erased_label_source_is_replaced_and_id_remains(runs):
    add_intents(runs, "password", "delivery")
    run_job(runs)
    labels = get_labels(runs.store)
    topic = runs.store.topics.list_models()["shop"].topics[0]
    erased_ids = [source.trace_id for source in topic.label_sources]
    erase_traces(runs.store, erased_ids)
    assert not any(count_rows(runs.store, erased_ids).values())
    assert runs.store.topics.list_models()["shop"].topics[0].centroid == b""
    run_job(runs)
    assert get_labels(runs.store)[topic.id] not in (None, labels[topic.id])


def test_topic_job_all_runs_expired_deletes_model_and_titles(runs):
    trace_ids = add_intents(runs, "password")["password"]
    run_job(runs)
    expire_runs(runs.store.database, RetentionCutoffs(1, 1))
    run_job(runs)
    assert runs.store.topics.list_models() == {}
    assert not any(runs.get_field("title", trace_ids))
