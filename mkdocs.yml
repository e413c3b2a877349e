site_name: fastproto
site_description: Fast Protocol Buffers for Python pipelines
theme: readthedocs
nav:
  - Home: index.md
  - Guides:
      - messages.md
      - numpy.md
      - schemas.md
      - formats.md
      - configs.md
      - arrow.md
      - records.md
      - batches.md
      - training.md
      - dask.md
      - graphs.md
      - cli.md
      - migration.md
  - Reference:
      - api.md
      - limits.md
      - benchmarks.md
      - results.md
      - architecture.md
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
hooks:
  - scripts/api_reference.py
