"""Index the example catalog, and search it with a Dutch query and a price filter."""

from pathlib import Path

from xsearch import Index, build_index

build_index(Path(__file__).with_name("catalog.parquet"), "indexes/example")
results = Index.open("indexes/example").search("draadloze koptelefoon", k=3, where=["price<100"])
print(f"Understood as: {results.english}")
for hit in results.hits:
    print(f"{hit.score:.2f}  {hit.fields['title']}  {hit.fields['price']}")
