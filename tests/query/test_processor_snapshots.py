from concurrent.futures import ThreadPoolExecutor

import pytest
from query_samples import InMemoryTermStatistics

from xsearch.index.directory import IndexDirectory
from xsearch.index.generation import Generation
from xsearch.query.pipeline import Catalog
from xsearch.query.processor import QueryProcessor
from xsearch.query.request import SearchRequest


@pytest.fixture
def create_processor(example_index_path):
    directory = IndexDirectory(example_index_path)
    generation = directory.open_generation()
    return lambda titles: QueryProcessor(directory, generation, InMemoryTermStatistics(titles, []), [])


def test_copy_equals_a_new_processor_and_the_original_is_unchanged(create_processor):
    texts = ["zentr", "zentro lampp", "bank", "1.5 l fles", "koek zonder suiker"]
    new_titles = ["Zentro Lamp", "Sofa", "Bottle 1500ml", "Sugar-Free Biscuit"]
    original = create_processor(["Desk Lamp"])
    original_queries = original.process_queries(texts, SearchRequest())

    updated = original.with_catalog(Catalog(InMemoryTermStatistics(new_titles, [])))
    rebuilt = create_processor(new_titles)
    updated_queries = updated.process_queries(texts, SearchRequest())
    assert updated_queries[0].translation.english == "zentro"
    assert updated_queries == rebuilt.process_queries(texts, SearchRequest()) != original_queries
    assert (updated.encode(updated_queries) == rebuilt.encode(updated_queries)).all()
    assert original.process_queries(texts, SearchRequest()) == original_queries


def test_copies_load_the_teacher_once(create_processor, monkeypatch):
    loaded_generations = []
    load_teacher = Generation.load_teacher

    def record_load(generation):
        loaded_generations.append(generation)
        return load_teacher(generation)

    monkeypatch.setattr(Generation, "load_teacher", record_load)
    original = create_processor(["Desk Lamp"])
    copies = [original.with_catalog(Catalog(InMemoryTermStatistics(["Mug"], []))) for _ in range(4)]
    assert not loaded_generations
    with ThreadPoolExecutor(len(copies)) as executor:
        teachers = list(executor.map(lambda processor: processor.encoder.teacher, copies))
    assert all(teacher is original.encoder.teacher for teacher in teachers)
    assert len(loaded_generations) == 1
