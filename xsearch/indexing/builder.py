"""Import a catalog as a new generation of an index, and roll an import back."""

import os
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from xsearch.analysis.language import ENGLISH_CODE
from xsearch.catalog.importing.importer import CatalogImporter
from xsearch.catalog.importing.rows import assign_ids
from xsearch.catalog.importing.schema_detection import describe_schema, detect_schema, find_unused_price_columns
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY, find_students
from xsearch.encoders.teacher import DEFAULT_TEACHER, Teacher
from xsearch.index.directory import IndexDirectory
from xsearch.index.document_analyzer import has_current_analyzer_version
from xsearch.index.generation import Generation
from xsearch.index.manifest import FORMAT_VERSION
from xsearch.index.snapshot import Snapshot
from xsearch.indexing.catalog_writer import WrittenCatalog, write_catalog
from xsearch.indexing.change_counts import BuildSummary, CatalogComparison, ChangeCounts
from xsearch.indexing.generation_writer import BuildJob, Provenance, count_missing_texts, write_generation
from xsearch.indexing.settings import IndexSettings
from xsearch.readers.reader import TableSource, read_table
from xsearch.readers.spool import use_spool_directory
from xsearch.readers.table import Table
from xsearch.taxonomy.training import has_current_product_types
from xsearch.util.devices import check_encoding_device
from xsearch.util.errors import NewerFormatError, XSearchError
from xsearch.util.files import compute_checksum, compute_file_checksum
from xsearch.util.progress import SILENT_REPORTER, Reporter
from xsearch.version import VERSION


def build_index(
    catalog: TableSource,
    index: str | Path | None = None,
    *,
    force: bool = False,
    reset: bool = False,
    dry_run: bool = False,
    device: str = "auto",
    ray: str | None = None,
    reporter: Reporter = SILENT_REPORTER,
    **overrides: Any,
) -> BuildSummary:
    """Create or update `index` to match `catalog`. `overrides` are fields of `IndexSettings`, and are persisted.

    With `dry_run`, return the same summary or raise the same error, but leave the index unchanged.
    """
    start_time = time.perf_counter()
    directory = IndexDirectory(index)
    directory.validate_output_directory()
    if not (ray or dry_run):
        check_encoding_device(device)
    with ExitStack() as stack:
        if dry_run:
            work_directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        else:
            stack.enter_context(directory.lock_generations(reporter))
            # Updates wait for the import and are then applied to its result, so none is lost.
            stack.enter_context(directory.lock_updates(reporter))
            work_directory = directory.path
        stack.enter_context(use_spool_directory(work_directory))
        settings = IndexSettings.load(directory, overrides, reset)
        if overrides.get("languages"):
            _require_students(settings, directory)
        previous, is_intact = _open_verified_snapshot(directory, reporter)
        fingerprint = _compute_source_fingerprint(catalog, settings)
        # An existing index keeps its stored teacher, unless this call specifies a teacher or resets the settings.
        teacher = None
        if previous and (reset or overrides.get("teacher")):
            teacher = _load_configured_teacher(settings, reporter)
        if previous and is_intact and _is_up_to_date(previous, fingerprint, teacher):
            manifest = previous.generation.manifest
            reporter.print_message(f"Read as {manifest.column_summary}.")
            return ChangeCounts().create_summary(directory, manifest.product_count, manifest.notes, start_time)

        draft = work_directory if dry_run else stack.enter_context(directory.create_draft())
        table = read_table(catalog, settings.sheet)
        id_column = _select_id_column(table, settings, None if reset else previous)
        products, provenance, counts = _import_table(draft, table, id_column, settings, previous, force, reporter)
        del table  # This lowers the peak memory of the remaining steps.
        if fingerprint and products.is_date_dependent:
            fingerprint = _append_current_date(fingerprint)

        teacher = teacher or (previous.generation.load_teacher() if previous else None)
        if dry_run:
            counts.encoded = count_missing_texts(products, teacher, directory, previous)
        else:
            teacher = teacher or _load_configured_teacher(settings, reporter)
            force_tuning = reset or bool(overrides.get("recall"))
            job = BuildJob(directory, previous, settings, teacher, device, ray, reporter, force_tuning)
            counts.encoded = write_generation(job, draft, products, replace(provenance, fingerprint=fingerprint))
            _commit_import(directory, draft, previous if is_intact else None)
        return counts.create_summary(directory, len(products), provenance.notes, start_time)


def _require_students(settings: IndexSettings, directory: IndexDirectory) -> None:
    available_codes = {ENGLISH_CODE, *find_students(BUNDLED_STUDENTS_DIRECTORY, directory.students_path)}
    for code in settings.languages:
        if code not in available_codes:
            raise XSearchError(
                f'--languages: there is no student for "{code}". Choose from {", ".join(sorted(available_codes))}, '
                "or first train one with `xsearch distill`."
            )


def _import_table(
    draft: Path,
    table: Table,
    id_column: str | None,
    settings: IndexSettings,
    previous: Snapshot | None,
    force: bool,
    reporter: Reporter,
) -> tuple[WrittenCatalog, Provenance, ChangeCounts]:
    """Interpret `table`, and write its records and products to `draft`."""
    rows = assign_ids(table, id_column)
    schema = detect_schema(rows, settings)
    column_summary = describe_schema(rows.table, schema)
    reporter.print_message(f"Read as {column_summary}.")
    importer, comparison = CatalogImporter(rows, schema), CatalogComparison(previous)
    catalog = write_catalog(draft, schema, importer.iterate_records(), comparison)
    if not len(catalog):
        raise XSearchError(
            f"{table.name} has no products to index, only {' and '.join(catalog.skipped_record_counts)}."
        )
    if not force:
        comparison.check_losses(table.name)
    notes = dict(importer.notes + catalog.skipped_record_counts)
    if price_columns := find_unused_price_columns(rows.table, schema):
        column_list = " or ".join(f'"{column}"' for column in price_columns)
        notes[f"products without a price: if {column_list} holds it, name it with --price"] = len(catalog)
    return catalog, Provenance(column_summary, notes, rows.id_column), comparison.counts


def _commit_import(directory: IndexDirectory, draft: Path, previous: Snapshot | None) -> None:
    """Make `draft` current. A rollback restores `previous`, or if that is damaged, the state before it."""
    if previous and previous.generation.format_version == 1:  # It has no copy of its settings yet.
        with suppress(XSearchError):
            IndexSettings.load(directory, {}).save(previous.generation.path)
    previous_name = previous.generation.path.name if previous else directory.read_previous_generation_name()
    directory.commit_generation(draft, previous_name)
    directory.remove_pending_vectors()
    _copy_settings(directory)


def _copy_settings(directory: IndexDirectory) -> None:
    """Write the index's own copy of the settings. The commit has succeeded, so a full disk is no error here."""
    with suppress(OSError):
        IndexSettings.load(directory, {}).save(directory.path)


def rollback(index: str | Path | None = None, *, reporter: Reporter = SILENT_REPORTER) -> BuildSummary:
    """Restore the index as it was just before the last import. Calling this again undoes the rollback."""
    start_time = time.perf_counter()
    directory = IndexDirectory(index)
    directory.read_current_generation_name()  # Raise if there is no index, before the lock creates its directory.
    with directory.lock_generations(reporter), directory.lock_updates(reporter):
        previous_name = directory.read_previous_generation_name()
        if previous_name is None:
            raise XSearchError(
                f"{directory.path} has no earlier state. A rollback undoes an `xsearch index` that replaced one."
            )
        generation = Generation(directory.get_generation_path(previous_name))
        generation.verify()
        restored = Snapshot(generation).replay_log()
        current, _ = _open_verified_snapshot(directory, SILENT_REPORTER)
        comparison = CatalogComparison(current)
        for documents in restored.iterate_document_batches():
            comparison.add_documents(documents)
        directory.commit_generation(generation.path, directory.read_current_generation_name())
        _copy_settings(directory)
    reporter.print_message(f"Restored the state of {restored.updated_at or generation.manifest.built_at}.")
    notes = {}
    if current and current.change_count:
        notes["logged changes belong to the replaced state; `xsearch rollback` again returns to it"] = (
            current.change_count
        )
    return comparison.counts.create_summary(directory, restored.product_count, notes, start_time)


def _select_id_column(table: Table, settings: IndexSettings, previous: Snapshot | None) -> str | None:
    """Return the configured id column, else the previous generation's, else None for automatic detection.

    Keeping the previous column keeps ids stable, even if detection would choose another column for this `table`.
    """
    if settings.id_column:
        return settings.id_column
    if previous and previous.generation.manifest.id_column:
        return next(iter(table.find_columns([previous.generation.manifest.id_column])), None)
    return None


def _open_verified_snapshot(directory: IndexDirectory, reporter: Reporter) -> tuple[Snapshot | None, bool]:
    """Return as much of the current state as is undamaged, and whether that is all of it."""
    if not directory.exists():
        return None, False
    snapshot = None
    try:
        generation = directory.open_generation()
        generation.verify()
        snapshot = Snapshot(generation)
        return snapshot.replay_log(), True
    except NewerFormatError:
        raise
    except XSearchError:
        reporter.print_message(f"The index is damaged, so it is rebuilt{'' if snapshot else ' from scratch'}.")
        return snapshot, False


def _compute_source_fingerprint(catalog: TableSource, settings: IndexSettings) -> str:
    """Return a hash of the inputs that determine a build, or "" if `catalog` is not a single file."""
    if not (isinstance(catalog, str | os.PathLike) and Path(catalog).is_file()):
        return ""
    path = Path(catalog)
    inputs = (VERSION, FORMAT_VERSION, path.suffixes, compute_file_checksum(path), settings.to_dict())
    return compute_checksum(repr(inputs).encode())


def _append_current_date(fingerprint: str) -> str:
    """Return a fingerprint that is valid only today, for a catalog whose prices depend on the date."""
    return f"{fingerprint} {date.today()}"


def _is_up_to_date(snapshot: Snapshot, fingerprint: str, requested_teacher: Teacher | None) -> bool:
    """Return whether `snapshot` has no updates, and the source, analyzer version and teacher of the requested build."""
    generation = snapshot.generation
    if not fingerprint or generation.manifest.source_fingerprint not in (
        fingerprint,
        _append_current_date(fingerprint),
    ):
        return False
    if snapshot.updated_at or not (has_current_analyzer_version(generation) and has_current_product_types(generation)):
        return False
    if requested_teacher is None:
        return True
    return compute_checksum(requested_teacher.model) == compute_checksum(generation.load_teacher().model)


def _load_configured_teacher(settings: IndexSettings, reporter: Reporter) -> Teacher:
    # Imported lazily, because an existing index has its teacher and does not need the hub client.
    from xsearch.encoders.compiler import load_teacher

    return load_teacher(settings.teacher or DEFAULT_TEACHER, reporter)
